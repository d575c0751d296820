"""The page, taken in a real browser."""

import base64
import os
import shutil

import pypdfium2
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys

from qgrun import Quiz

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
PHONE = dict(width=320, height=640, deviceScaleFactor=1, mobile=True)


@pytest.fixture(scope="module")
def browser():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in FLAGS.split():
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium refuses to start as root otherwise
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        opened.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", PHONE)
        yield opened


@pytest.fixture
def texts(browser, items, tmp_path):
    """Opens the quiz, and gives a way to read the visible text of elements."""
    Quiz(items, []).save(tmp_path / "quiz.html", title="Mills <&> $wheels")
    browser.get((tmp_path / "quiz.html").as_uri())
    return lambda selector: [x.text for x in browser.find_elements("css selector", selector)]


def test_a_quiz_is_taken_by_keyboard_alone(browser, texts, items):
    assert texts("legend span") == [item.question for item in items]
    assert texts("label span") == [*items[0].choices, *items[1].choices]
    assert texts(".feedback") == ["", "", ""]
    keys = Keys.TAB, Keys.DOWN, Keys.ENTER, Keys.SPACE, Keys.TAB, " WHEEL  = {a*b}", Keys.ENTER
    ActionChains(browser).send_keys(*keys, Keys.ENTER).perform()

    assert texts("#score") == ["You scored 2 out of 3."]
    assert browser.switch_to.active_element.get_attribute("id") == "score"
    assert texts(".verdict") == ["Right.", "Wrong.", "Right."]
    assert texts(".feedback p + p") == [item.feedback for item in items]
    assert browser.title == "Mills <&> $wheels"
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_a_quiz_is_taken_by_touch_on_a_phone(browser, texts):
    labels = browser.find_elements("css selector", "label")
    assert min(label.size["height"] for label in labels) >= 44
    labels[6].click()
    browser.find_element("css selector", "[type=submit]").click()
    assert texts(".verdict") == ["Not answered.", "Right.", "Not answered."]
    assert browser.execute_script("return document.documentElement.scrollWidth") == PHONE["width"]
    browser.find_element("css selector", "[type=reset]").click()
    assert texts("#score, .feedback, :checked") == [""] * 4


def test_the_answer_key_is_printed_only_when_it_is_open(browser, texts):
    def printed():
        document = pypdfium2.PdfDocument(base64.b64decode(browser.print_page()))
        return [page.get_textpage().get_text_range() for page in document]

    (sheet,) = printed()
    assert "When was it built?" in sheet and "Name:" in sheet
    assert "wheel = " not in sheet and "Check my answers" not in sheet
    browser.find_element("css selector", "summary").click()
    assert "C 1854" in printed()[1]

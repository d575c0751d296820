"""A QTI 1.2 package, in the form that Canvas exports and imports."""

import hashlib
import zipfile
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from qgrun.quiz.formats.markup import as_html, element, xml_document
from qgrun.quiz.items import QuizItem, accepted

_RESPONSE, _FEEDBACK = "response1", "general_fb"  # Canvas knows the feedback by this name


def write_package(items: Sequence[QuizItem], title: str, out: Path) -> None:
    """Canvas overwrites a quiz whose identifier it has seen, so that follows from the content."""
    content = ascii([title, *((x.question, x.answer, x.choices) for x in items)])
    name = "quiz" + hashlib.sha256(content.encode()).hexdigest()[:24]
    questions = (_item(f"{name}q{number}", number, x) for number, x in enumerate(items, 1))
    section = element("section", *questions, ident="root_section")
    assessment = element(
        "questestinterop",
        element("assessment", section, ident=name, title=title),
        xmlns="http://www.imsglobal.org/xsd/ims_qtiasiv1p2",
    )
    file = f"{name}/{name}.xml"
    resource = element(
        "resource", element("file", href=file), identifier=name, type="imsqti_xmlv1p2", href=file
    )
    manifest = element(
        "manifest",
        element("metadata", element("schema", "IMS Content"), element("schemaversion", "1.1.3")),
        element("organizations"),
        element("resources", resource),
        identifier=f"{name}manifest",
        xmlns="http://www.imsglobal.org/xsd/imscp_v1p1",
    )
    with zipfile.ZipFile(out, "w") as package:
        for path, root in (("imsmanifest.xml", manifest), (file, assessment)):
            package.writestr(zipfile.ZipInfo(path), xml_document(root), zipfile.ZIP_DEFLATED)


def _item(name: str, number: int, item: QuizItem) -> Element:
    if item.choices:
        labels = {choice: str(100 * number + i) for i, choice in enumerate(item.choices, 1)}
        shown = (element("response_label", _material(x), ident=labels[x]) for x in item.choices)
        kind, right = "multiple_choice_question", [labels[item.answer]]
        tag, field = "response_lid", element("render_choice", *shown)
    else:
        kind, right = "short_answer_question", accepted(item.answer)
        box = element("response_label", ident="answer1", rshuffle="No")
        tag, field = "response_str", element("render_fib", box)
    response = element(tag, field, ident=_RESPONSE, rcardinality="Single")
    made = element(
        "item",
        element("itemmetadata", _metadata(question_type=kind, points_possible="1")),
        element("presentation", _material(item.question), response),
        _marking(right, bool(item.feedback)),
        ident=name,
        title=f"Question {number}",
    )
    if item.feedback:
        feedback = element("flow_mat", _material(item.feedback))
        made.append(element("itemfeedback", feedback, ident=_FEEDBACK))
    return made


def _marking(right: list[str], has_feedback: bool) -> Element:
    """Canvas takes several values in one condition as alternatives."""
    score = element("decvar", varname="SCORE", vartype="Decimal", minvalue="0", maxvalue="100")
    marking = element("resprocessing", element("outcomes", score))
    if has_feedback:
        shown = element("displayfeedback", feedbacktype="Response", linkrefid=_FEEDBACK)
        marking.append(_condition([element("other")], shown, "Yes"))
    tests = [element("varequal", value, respident=_RESPONSE) for value in right]
    marking.append(_condition(tests, element("setvar", "100", action="Set", varname="SCORE"), "No"))
    return marking


def _condition(tests: list[Element], action: Element, goes_on: str) -> Element:
    return element(
        "respcondition", element("conditionvar", *tests), action, **{"continue": goes_on}
    )


def _metadata(**fields: str) -> Element:
    entries = (
        element("qtimetadatafield", element("fieldlabel", label), element("fieldentry", entry))
        for label, entry in fields.items()
    )
    return element("qtimetadata", *entries)


def _material(text: str) -> Element:
    return element("material", element("mattext", f"<p>{as_html(text)}</p>", texttype="text/html"))

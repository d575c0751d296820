// The twin of `plain_scan` in tokens.py. Plain words and their punctuation are most of any prose, and
// are cut here; the pattern is asked only about the rest.
#include <memory>

#include "text.h"
#include "words.h"

namespace {

constexpr long kMostLetters = 64;

bool is_mark(Py_UCS4 c) { return c == '(' || c == ')' || c == ';' || c == ':' || c == '"'; }

// Whether a full stop after this word cannot belong to it: patterns.py has the abbreviations.
bool ends_before_stop(const Py_UCS4* word, long size) {
  constexpr std::string_view kLongest = "approx";
  if (std::equal(word, word + size, kLongest.begin(), kLongest.end(), [](Py_UCS4 a, Py_UCS4 b) { return a == b; }))
    return false;
  return is_digit(word[0]) || size >= (is_lower(word[0]) ? 3 : 5);
}

// Where the token that starts at `at` ends, or `at` if only the pattern can tell. `text` ends in 0.
long plain_end(const Py_UCS4* text, long at) {
  const auto is_gap = [=](long i) { return text[i] == ' ' || !text[i]; };
  if (text[at] == ',' || text[at] == '.') return is_gap(at + 1) ? at + 1 : at;
  if (is_mark(text[at])) return text[at + 1] < 128 ? at + 1 : at;
  long end = at;
  while (end - at < kMostLetters && (is_lower(text[end]) || is_upper(text[end]) || is_digit(text[end]))) ++end;
  if (end == at) return at;
  const Py_UCS4 next = text[end];
  if (next == ',') return is_gap(end + 1) ? end : at;
  if (next == '.') return is_gap(end + 1) && ends_before_stop(text + at, end - at) ? end : at;
  return next == ' ' || next == ')' || next == ';' || next == '"' ? end : at;
}

nb::object in_lower_case(const nb::object& spelling, const Py_UCS4* ascii, long size) {
  if (std::none_of(ascii, ascii + size, is_upper)) return spelling;
  char lower[kMostLetters];
  std::transform(ascii, ascii + size, lower, [](Py_UCS4 c) { return is_upper(c) ? c - 'A' + 'a' : c; });
  return nb::str(lower, size);
}

}  // namespace

nb::tuple scan_tokens(nb::str text, nb::callable search, nb::callable normal_form) {
  const long size = nb::len(text);
  const std::unique_ptr<Py_UCS4, void (*)(void*)> characters(PyUnicode_AsUCS4Copy(text.ptr()), PyMem_Free);
  if (!characters) throw nb::python_error();
  nb::list spellings, words, starts, ends, glue;
  for (long at = 0, previous = -1; at < size;) {
    if (characters.get()[at] == ' ') {
      ++at;
      continue;
    }
    long end = plain_end(characters.get(), at);
    const bool is_plain = end > at;
    if (!is_plain) {
      const nb::object match = search(text, at);
      if (match.is_none()) break;
      const nb::object span = match.attr("span")();
      at = nb::cast<long>(span[0]), end = nb::cast<long>(span[1]);
    }
    const nb::object spelling = nb::steal(PyUnicode_Substring(text.ptr(), at, end));
    if (!spelling.is_valid()) throw nb::python_error();
    spellings.append(spelling);
    words.append(is_plain ? in_lower_case(spelling, characters.get() + at, end - at) : normal_form(spelling));
    starts.append(at), ends.append(end), glue.append(at == previous);
    previous = at = end;
  }
  return nb::make_tuple(spellings, words, starts, ends, glue);
}

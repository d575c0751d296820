// The twin of `plain_scan` in tokens.py. Plain words and their commas and full stops are most of any
// prose, and are cut here; the pattern is asked only about the rest.
#include <memory>

#include "text.h"

namespace nb = nanobind;

namespace {

constexpr long kMostLetters = 64;

bool is_lower(Py_UCS4 c) { return c >= 'a' && c <= 'z'; }
bool is_upper(Py_UCS4 c) { return c >= 'A' && c <= 'Z'; }

// Where the token that starts at `at` ends, or `at` if only the pattern can tell. `text` ends in 0.
long plain_end(const Py_UCS4* text, long at, bool capitals) {
  if (text[at] == ',' || text[at] == '.') return text[at + 1] == ' ' ? at + 1 : at;
  if (!is_lower(text[at]) && !(capitals && is_upper(text[at]))) return at;
  long end = at + 1;
  while (end - at < kMostLetters && is_lower(text[end])) ++end;
  return end - at > 1 && (text[end] == ' ' || text[end] == ',') ? end : at;
}

}  // namespace

nb::tuple scan_tokens(nb::str text, nb::callable search, nb::callable normal_form, bool capitals) {
  const long size = nb::len(text);
  const std::unique_ptr<Py_UCS4, void (*)(void*)> characters(PyUnicode_AsUCS4Copy(text.ptr()), PyMem_Free);
  if (!characters) throw nb::python_error();
  nb::list spellings, words, starts, ends, glue;
  for (long at = 0, previous = -1; at < size;) {
    if (characters.get()[at] == ' ') {
      ++at;
      continue;
    }
    long end = plain_end(characters.get(), at, capitals);
    const bool is_normal = end > at && !is_upper(characters.get()[at]);
    if (end == at) {
      const nb::object match = search(text, at);
      if (match.is_none()) break;
      const nb::object span = match.attr("span")();
      at = nb::cast<long>(span[0]), end = nb::cast<long>(span[1]);
    }
    const nb::object spelling = nb::steal(PyUnicode_Substring(text.ptr(), at, end));
    if (!spelling.is_valid()) throw nb::python_error();
    spellings.append(spelling), words.append(is_normal ? spelling : normal_form(spelling));
    starts.append(at), ends.append(end), glue.append(at == previous);
    previous = at = end;
  }
  return nb::make_tuple(spellings, words, starts, ends, glue);
}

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

// Prose has few distinct words and offsets, so its tokens share their objects. That saves making and
// freeing them, and later stages find them in the processor's cache. The GIL guards these tables,
// which are never freed, since the interpreter may be gone by then.
struct Forms {
  nb::object spelling, word;
};

// The forms of a plain token. Each place in the table keeps the last spelling that fell on it.
Forms plain_forms(const Py_UCS4* ascii, long size) {
  constexpr std::size_t kPlaces = 1 << 14;
  static Forms* const recent = new Forms[kPlaces];
  char letters[kMostLetters];
  std::copy_n(ascii, size, letters);
  const std::string_view text(letters, size);
  Forms& known = recent[std::hash<std::string_view>{}(text) % kPlaces];
  if (known.spelling.is_valid() && utf8(known.spelling) == text) return known;
  const nb::str spelling(letters, size);
  if (std::none_of(text.begin(), text.end(), is_upper)) return known = {spelling, spelling};
  for (long i = 0; i < size; ++i)
    if (is_upper(letters[i])) letters[i] += 'a' - 'A';
  return known = {spelling, nb::str(letters, size)};
}

nb::object offset(long value) {
  constexpr long kShared = 4096;
  static nb::object* const shared = new nb::object[kShared];
  if (value >= kShared) return nb::int_(value);
  if (!shared[value].is_valid()) shared[value] = nb::int_(value);
  return shared[value];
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
    Forms forms;
    if (end > at) {
      forms = plain_forms(characters.get() + at, end - at);
    } else {
      const nb::object match = search(text, at);
      if (match.is_none()) break;
      const nb::object span = QG_ATTR(match, span)();
      at = nb::cast<long>(span[0]), end = nb::cast<long>(span[1]);
      forms.spelling = match[nb::int_(0)];
      forms.word = normal_form(forms.spelling);
    }
    spellings.append(forms.spelling), words.append(forms.word);
    starts.append(offset(at)), ends.append(offset(end)), glue.append(at == previous);
    previous = at = end;
  }
  return nb::make_tuple(spellings, words, starts, ends, glue);
}

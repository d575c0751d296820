// Python's lists of words, and its dicts keyed by them.
#pragma once

#include <nanobind/nanobind.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <vector>

namespace nb = nanobind;

// `object.name`. Given a C string, Python would make, hash and look up the name afresh each time.
#define QG_ATTR(object, name)                                            \
  nb::getattr(object, [] {                                               \
    static const nb::handle interned = PyUnicode_InternFromString(#name); \
    return interned;                                                     \
  }())

inline std::string_view utf8(nb::handle text) {
  Py_ssize_t size;
  const char* bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (!bytes) throw nb::python_error();
  return {bytes, std::size_t(size)};
}

inline bool is_lower(char32_t c) { return c >= 'a' && c <= 'z'; }
inline bool is_upper(char32_t c) { return c >= 'A' && c <= 'Z'; }
inline bool is_digit(char32_t c) { return c >= '0' && c <= '9'; }

inline bool is_ascii(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](unsigned char c) { return c < 128; });
}

inline bool is_among(std::string_view text, std::initializer_list<std::string_view> values) {
  return std::find(values.begin(), values.end(), text) != values.end();
}

// Characters of UTF-8 text.
inline bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }

inline std::string_view prefix(std::string_view word, int characters) {
  std::size_t end = 0;
  while (end < word.size() && (!starts_character(word[end]) || characters--)) ++end;
  return word.substr(0, end);
}

inline std::string_view suffix(std::string_view word, int characters) {
  std::size_t start = word.size();
  while (start && characters) characters -= starts_character(word[--start]);
  return word.substr(start);
}

// A list of strings. An index outside it raises IndexError.
struct Column {
  nb::list items;

  explicit Column(nb::handle list) : items(nb::cast<nb::list>(list)) {}

  int size() const { return items.size(); }
  nb::handle item(int i) const {
    PyObject* found = PyList_GetItem(items.ptr(), i);
    if (!found) throw nb::python_error();
    return found;
  }
  std::string_view operator[](int i) const { return utf8(item(i)); }
  bool is(int i, std::initializer_list<std::string_view> values) const { return is_among((*this)[i], values); }
  std::vector<std::string_view> all() const {
    std::vector<std::string_view> texts(size());
    for (int i = 0; i < int(texts.size()); ++i) texts[i] = (*this)[i];
    return texts;
  }
};

inline int id_of(nb::handle word, const nb::dict& ids, int otherwise) {
  PyObject* id = PyDict_GetItem(ids.ptr(), word.ptr());
  return id ? nb::cast<int>(nb::handle(id)) : otherwise;
}

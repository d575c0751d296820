// A view of the `Window` of window.py.
#pragma once

#include <nanobind/stl/vector.h>

#include <stdexcept>

#include "words.h"

constexpr int kNone = -1;

using Span = std::pair<int, int>;  // start and stop
using Positions = std::vector<int>;

inline bool holds(Span span, int i) { return span.first <= i && i < span.second; }

inline Span span_of(nb::handle range, int size) {
  const Span span(nb::cast<int>(QG_ATTR(range, start)), nb::cast<int>(QG_ATTR(range, stop)));
  if (span.first < 0 || span.first >= span.second || span.second > size)
    throw std::invalid_argument("a span is outside the window");
  return span;
}

struct Window {
  nb::object tokens, annotation;
  Column words, glue, pos, tag, entity, relation;
  Positions head;
  int size;
  Span answer, sentence;

  explicit Window(nb::handle window)
      : tokens(QG_ATTR(window, tokens)),
        annotation(QG_ATTR(window, annotation)),
        words(QG_ATTR(tokens, words)),
        glue(QG_ATTR(tokens, glue)),
        pos(QG_ATTR(annotation, pos)),
        tag(QG_ATTR(annotation, tag)),
        entity(QG_ATTR(annotation, entity)),
        relation(QG_ATTR(annotation, relation)),
        head(nb::cast<Positions>(QG_ATTR(annotation, head))),
        size(head.size()),
        answer(span_of(QG_ATTR(window, answer), size)),
        sentence(span_of(QG_ATTR(window, sentence), size)) {
    if (words.size() != size) throw std::invalid_argument("the tokens and their labels differ in number");
    for (int parent : head)
      if (parent < 0 || parent >= size) throw std::invalid_argument("a head is outside the window");
  }

  bool glued(int i) const { return glue.item(i).is(Py_True); }

  int root_of(Span phrase) const {
    for (int i = phrase.second - 1; i >= phrase.first; --i)
      if ((!holds(phrase, head[i]) || head[i] == i) && pos[i] != "PUNCT") return i;
    return phrase.second - 1;
  }
};

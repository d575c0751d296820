// The hot loops of the text stages. Each has a plain twin in qgrun.text, which defines it.
//
// They read and make Python's own lists and strings, and each call takes a few microseconds. They
// therefore keep the GIL: getting it back from a busy thread would take far longer than they do.
#pragma once

#include <nanobind/nanobind.h>

#include <vector>

nanobind::tuple scan_tokens(nanobind::str text, nanobind::callable search, nanobind::callable normal_form,
                            bool capitals);

using Span = std::pair<int, int>;  // start and stop

std::vector<std::vector<int>> automatic_route(nanobind::list words, nanobind::list glue, nanobind::list pos,
                                              nanobind::list tag, nanobind::list entity, nanobind::list relation,
                                              std::vector<int> head, Span sentence, Span answer, int hops);

std::vector<int> tree_tags(const std::vector<int>& head, int root);

// The hot loops of the text stages. Each has a plain twin in qgrun.text, which defines it.
//
// They read and make Python's own lists and strings, and each call takes a few microseconds. They
// therefore keep the GIL: getting it back from a busy thread would take far longer than they do.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <optional>
#include <vector>

#include "lookup.h"

using IntTable = nanobind::ndarray<int, nanobind::ndim<2>, nanobind::c_contig, nanobind::device::cpu>;
using IntArray = nanobind::ndarray<int, nanobind::c_contig, nanobind::device::cpu>;
using StridedInts = nanobind::ndarray<const int, nanobind::device::cpu>;

nanobind::tuple scan_tokens(nanobind::str text, nanobind::callable search, nanobind::callable normal_form);

void code_tokens(IntTable ids, nanobind::handle tokens, const Lookup& word_ids, const std::vector<unsigned>& buckets,
                 nanobind::callable shape_of);

std::vector<std::vector<int>> automatic_route(nanobind::handle window, int hops);

void fill_features(IntTable table, nanobind::tuple names, nanobind::handle window, nanobind::handle path, int style,
                   const Lookup& index, int outputs, nanobind::dict labels, nanobind::callable case_of);

void fill_rows(IntArray table, const std::vector<StridedInts>& rows);

double question_odds(nanobind::list words, nanobind::handle window, nanobind::handle common, nanobind::handle lexicon,
                     const Lookup& weights);

std::vector<std::optional<int>> align(nanobind::list forms, nanobind::handle window);

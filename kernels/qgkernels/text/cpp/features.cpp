// The twin of `Featurizer.plain_table`, with the columns of tags.py.
#include <array>
#include <string>

#include "../../search/beams.h"
#include "text.h"
#include "window.h"

namespace {

constexpr std::array kDistances = {1, 2, 3, 4, 6, 8, 11, 15, 20, 28};
constexpr std::array kRanks = {4096, 8192, 16384};
constexpr int kMaxDepth = 9;

template <class Steps>
int step_of(const Steps& steps, int value) {
  return std::lower_bound(steps.begin(), steps.end(), value) - steps.begin();
}

void mark_span(int* tags, const Positions& span, int begin = 1) {
  for (int i : span) tags[i] = begin + (i != span[0]);
}

int ascii_case(std::string_view spelling) {
  const bool has_lower = std::any_of(spelling.begin(), spelling.end(), is_lower);
  const bool has_upper = std::any_of(spelling.begin(), spelling.end(), is_upper);
  if (has_lower != has_upper) return has_lower ? 0 : 2;
  const char first = spelling.at(0);
  return is_lower(first) || is_upper(first) ? 1 : is_digit(first) ? 3 : 4;
}

void case_tags(int* tags, const Window& w, const nb::callable& case_of) {
  const Column spellings(QG_ATTR(w.tokens, spellings));
  for (int i = 0; i < w.size; ++i) {
    const std::string_view spelling = spellings[i];
    tags[i] = (is_ascii(spelling) ? ascii_case(spelling) : nb::cast<int>(case_of(spellings.item(i)))) + 5 * w.glued(i);
  }
}

void rarity_tags(int* tags, const Window& w, const int* ids, const int* first, int outputs) {
  Positions counts(w.size), in_answer(w.size);  // by where the word first occurs
  for (int i = 0; i < w.size; ++i) ++counts[first[i]], in_answer[first[i]] |= holds(w.answer, i);
  for (int i = 0; i < w.size; ++i) {
    const int rarity = ids[i] == kUnknown ? 5 : ids[i] < outputs ? 0 : 1 + step_of(kRanks, ids[i]);
    tags[i] = rarity + 6 * (counts[first[i]] > 1) + 12 * in_answer[first[i]];
  }
}

void position_tags(int* tags, const Window& w) {
  for (int i = 0; i < w.size; ++i) {
    if (!holds(w.sentence, i))
      tags[i] = i < w.sentence.first ? 1 : 2;
    else if (i < w.answer.first)
      tags[i] = 3 + step_of(kDistances, w.answer.first - i);
    else if (i >= w.answer.second)
      tags[i] = 16 + step_of(kDistances, i + 1 - w.answer.second);
  }
}

void tree_tags(int* tags, const Window& w) {
  Positions up(w.size, kNone);
  for (int node = w.root_of(w.answer), steps = 0; up[node] == kNone; node = w.head[node]) up[node] = steps++;
  for (int i = 0; i < w.size; ++i) {
    int node = i, down = 0;
    while (up[node] == kNone && down < kMaxDepth && w.head[node] != node) node = w.head[node], ++down;
    tags[i] = up[node] == kNone ? 0 : 1 + 7 * std::min(up[node], 7) + std::min(down, 6);
  }
}

std::vector<Positions> path_parts(nb::handle path, int size) {
  std::vector<Positions> parts;
  if (path.is_none()) return parts;
  for (nb::handle component : QG_ATTR(path, components)) {
    parts.push_back(nb::cast<Positions>(QG_ATTR(component, positions)));
    for (int i : parts.back())
      if (i < 0 || i >= size) throw std::invalid_argument("a path is outside the window");
  }
  return parts;
}

}  // namespace

void fill_features(IntTable table, nb::tuple names, nb::handle window, nb::handle path, int style,
                   const Lookup& index, int outputs, nb::dict labels, nb::callable case_of) {
  const Window w(window);
  if (table.shape(0) != 3 + names.size() || int(table.shape(1)) != w.size)
    throw std::invalid_argument("the table has the wrong shape");
  std::fill_n(table.data(), table.size(), 0);
  int *ids = &table(0, 0), *source_ids = &table(1, 0), *first = &table(2, 0);

  const bool reads_last_parts = nb::cast<int>(QG_ATTR(w.tokens, version)) > 1;
  const auto words = w.words.all();
  const std::vector<int> known = index.ids(words, kUnknown);
  for (int i = 0; i < w.size; ++i) {
    const int id = known[i];
    first[i] = std::find(words.begin(), words.end(), words[i]) - words.begin();
    source_ids[i] = kUnknown < id && id < outputs ? id : outputs + first[i];
    ids[i] = id == kUnknown && reads_last_parts ? index.id_of_last_part(words[i], kUnknown) : id;
  }

  const std::vector<Positions> parts = path_parts(path, w.size);
  int* tags = first;
  for (nb::handle column : names) {
    tags += w.size;
    const std::string_view name = utf8(column);
    if (labels.contains(column)) {
      const auto numbers = nb::cast<nb::dict>(labels[column]);
      const Column values(w.annotation.attr(column));
      for (int i = 0; i < w.size; ++i) tags[i] = id_of(values.item(i), numbers, 0);
    } else if (name == "style") {
      std::fill_n(tags, w.size, style);
    } else if (name == "answer") {
      for (int i = w.answer.first; i < w.answer.second; ++i) tags[i] = 1 + (i > w.answer.first);
    } else if (name == "case") {
      case_tags(tags, w, case_of);
    } else if (name == "rarity") {
      rarity_tags(tags, w, ids, first, outputs);
    } else if (name == "position") {
      position_tags(tags, w);
    } else if (name == "tree") {
      tree_tags(tags, w);
    } else if (name == "end" && !parts.empty()) {
      mark_span(tags, parts.back(), nb::cast<bool>(QG_ATTR(path, guessed)) ? 3 : 1);
    } else if (name == "path" && !parts.empty()) {
      for (const Positions& part : parts) mark_span(tags, part);
    } else if (name == "component" && !parts.empty()) {
      for (std::size_t number = 0; number < parts.size(); ++number)
        for (int i : parts[number]) tags[i] = number + 1;
    } else {
      throw std::invalid_argument("no column is named " + std::string(name));
    }
  }
}

// The twins of `find_entities`, `build_graph` and `plain_route`.
#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <tuple>

#include "text.h"
#include "window.h"

namespace nb = nanobind;

namespace {

constexpr int kMaxClimb = 6, kGuessedHops = 3;

struct Fact {
  int subject;
  Positions relation;
  int object;
};

Positions positions(int start, int stop) {
  Positions all(std::max(stop - start, 0));
  std::iota(all.begin(), all.end(), start);
  return all;
}

Positions sorted(Positions values) {
  std::sort(values.begin(), values.end());
  return values;
}

struct Sentence : Window {
  using Window::Window;

  std::vector<Span> entities;
  std::vector<Fact> facts;

  bool is_verb(int i) const { return pos.is(i, {"VERB", "AUX"}); }

  bool ends_phrase(int i) const {
    if (pos.is(i, {"NOUN", "PROPN", "NUM"}) || tag[i] == "PRP") return true;
    return entity[i] != "O" && pos[i] == "ADJ" && nb::cast<bool>(words.item(i).attr("isalnum")());
  }

  bool extends(Span phrase) const {
    const int start = phrase.first, i = start - 1;
    const bool hyphenated = glued(start) && (words[start] == "-" || (words[i] == "-" && glued(i)));
    if (hyphenated || entity[start].substr(0, 1) == "I") return true;
    const bool modifies =
        relation.is(i, {"det", "predet", "amod", "compound", "nummod", "nmod", "quantmod", "advmod", "npadvmod"});
    return (modifies || tag[i] == "PRP$") && holds(phrase, head[i]);
  }

  void find_entities(Span given) {
    entities = {given};
    for (int stop = sentence.second; stop > sentence.first;) {
      int start = stop - 1;
      if (!holds(given, start) && ends_phrase(start)) {
        while (start > sentence.first && !holds(given, start - 1) && extends({start, stop})) --start;
        entities.push_back({start, stop});
      }
      stop = start;
    }
    std::sort(entities.begin(), entities.end());
  }

  // Two entities keep the first fact that joins them.
  void add(int subject, Positions relating, int object) {
    const auto same = [=](const Fact& f) { return std::minmax(f.subject, f.object) == std::minmax(subject, object); };
    if (subject != object && std::none_of(facts.begin(), facts.end(), same))
      facts.push_back({subject, std::move(relating), object});
  }

  void add_dependency_facts() {
    Positions owner(head.size(), kNone), subjects(head.size(), kNone);
    for (int e = 0; e < int(entities.size()); ++e)
      std::fill(owner.begin() + entities[e].first, owner.begin() + entities[e].second, e);
    std::vector<std::tuple<int, Positions, int>> arguments;  // verb, prepositions, entity
    for (int e = 0; e < int(entities.size()); ++e) {
      const int root = root_of(entities[e]);
      int node = head[root];
      Positions via;
      while (owner[node] == kNone && !is_verb(node) && via.size() < kMaxClimb) {
        if (std::count(via.begin(), via.end(), node) || !holds(sentence, node)) break;
        via.push_back(node);
        node = head[node];
      }
      if (owner[node] != kNone) {
        const Span own = entities[e], other = entities[owner[node]];
        const int start = std::min(own.second, other.second), stop = std::max(own.first, other.first);
        add(owner[node], via.empty() ? positions(std::max(start, stop - 1), stop) : sorted(via), e);
      } else if (is_verb(node) && holds(sentence, node)) {
        if (!relation.is(root, {"nsubj", "nsubjpass"})) {
          arguments.emplace_back(node, via, e);
        } else if (subjects[node] == kNone) {
          subjects[node] = e;
        }
      }
    }
    for (auto& [verb, via, e] : arguments) {
      via.push_back(verb);
      for (int node = verb, climbed = 0; climbed < kMaxClimb; node = head[node], ++climbed) {
        const int subject = subjects[node] != kNone ? subjects[node] : owner[node];
        if (subject == kNone) continue;
        add(subject, sorted(via), e);
        break;
      }
    }
  }

  void join_neighbours() {
    Positions parts = positions(0, entities.size());
    const auto merge = [&](int a, int b) { std::replace(parts.begin(), parts.end(), int(parts[b]), int(parts[a])); };
    for (const Fact& fact : facts) merge(fact.subject, fact.object);
    for (int left = 0, right = 1; right < int(entities.size()); ++left, ++right) {
      const Positions between = positions(entities[left].second, entities[right].first);
      Positions links;
      for (int i : between)
        if (pos.is(i, {"VERB", "AUX", "ADP", "CCONJ", "SCONJ"})) links.push_back(i);
      if (links.empty() && parts[left] == parts[right]) continue;
      add(left, links.empty() ? between : links, right);
      merge(left, right);
    }
  }
};

}  // namespace

std::vector<Positions> automatic_route(nb::handle window, int hops) {
  Sentence s(window);
  const Span answer = s.answer;
  s.find_entities(answer);
  s.add_dependency_facts();
  s.join_neighbours();

  // Breadth first from the answer; `via` is the fact that first reaches each entity.
  const int start = std::find(s.entities.begin(), s.entities.end(), answer) - s.entities.begin();
  Positions queue{start}, distance(s.entities.size(), kNone), via(s.entities.size(), kNone);
  const auto across = [&](int f, int e) { return s.facts[f].subject == e ? s.facts[f].object : s.facts[f].subject; };
  distance[start] = 0;
  for (std::size_t next = 0; next < queue.size(); ++next)
    for (int f = 0, e = queue[next]; f < int(s.facts.size()); ++f) {
      if ((s.facts[f].subject != e && s.facts[f].object != e) || distance[across(f, e)] != kNone) continue;
      queue.push_back(across(f, e));
      distance[queue.back()] = distance[e] + 1, via[queue.back()] = f;
    }

  const auto appeal = [&](int e) {
    const int root = s.root_of(s.entities[e]), d = distance[e];
    const bool is_subject = s.relation[root].substr(0, 5) == "nsubj";
    return std::tuple(hops ? -std::abs(d - hops) : int(0 < d && d <= kGuessedHops), s.pos[root] != "PRON",
                      d + 1.5 * is_subject, -std::abs(s.entities[e].first - answer.first));
  };
  std::vector<Positions> route;
  int e = *std::max_element(queue.begin(), queue.end(), [&](int a, int b) { return appeal(a) < appeal(b); });
  for (; e != start; e = across(via[e], e)) {
    route.push_back(positions(s.entities[e].first, s.entities[e].second));
    route.push_back(s.facts[via[e]].relation);
  }
  std::reverse(route.begin(), route.end());
  return route;
}

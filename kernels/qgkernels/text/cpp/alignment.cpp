// The twin of `plain_align` in alignment.py.
#include "text.h"
#include "window.h"

std::vector<std::optional<int>> align(nb::list question, nb::handle window) {
  const Column words(QG_ATTR(QG_ATTR(window, tokens), words)), asked(question);
  const auto source = words.all(), forms = asked.all();
  const int size = source.size();
  const Span sentence = span_of(QG_ATTR(window, sentence), size);
  std::vector<std::optional<int>> positions;
  std::optional<int> previous;
  for (std::size_t n = 0; n < forms.size(); ++n) {
    std::optional<int> best;
    int best_fit = -1;
    for (int at = 0; at < size; ++at) {
      if (source[at] != forms[n]) continue;
      const bool leads_on = n + 1 < forms.size() && at + 1 < size && source[at + 1] == forms[n + 1];
      const int fit = 2 * ((previous == at - 1) + leads_on) + holds(sentence, at);
      if (fit > best_fit) best = at, best_fit = fit;
    }
    positions.push_back(previous = best);
  }
  return positions;
}

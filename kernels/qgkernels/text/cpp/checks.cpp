// The twin of `Checker` in checks.py, which says what each trait is for. This one adds up the traits'
// weights as it goes.
#include <string>

#include "text.h"
#include "window.h"

namespace {

using Text = std::string_view;

struct Word {
  nb::object item, form_object;
  Text form;
  int source;
};

class Traits {
 public:
  explicit Traits(const Lookup& weights) : weights_(weights) { keys_.reserve(256); }

  double odds() const {
    double total = 0;
    for (Lookup::Key key : keys_) total += weights_.get(key, 0);
    return total;
  }

  // One trait, from texts, numbers and truths.
  template <class... Parts>
  void add(Parts... parts) {
    text_.clear();
    (append(parts), ...);
    keys_.push_back(weights_.key(text_));
  }
  void at_least(Text name, long value, std::initializer_list<int> steps) {
    for (int step : steps)
      if (value >= step) add(name, ">=", step);
  }

 private:
  void append(Text part) { text_ += part; }
  void append(int number) { text_ += std::to_string(number); }

  const Lookup& weights_;
  std::vector<Lookup::Key> keys_;
  std::string text_;
};

std::string joined(const std::vector<Text>& parts, long start, long stop) {
  std::string text;
  start = std::max(start, 0L);
  for (long i = start; i < std::min(stop, long(parts.size())); ++i) text.append(i > start ? " " : "").append(parts[i]);
  return text;
}

template <class Value>
bool contains(const std::vector<Value>& values, Value value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

bool is_in(nb::handle word, nb::handle words) {
  const int found = PySequence_Contains(words.ptr(), word.ptr());
  if (found < 0) throw nb::python_error();
  return found;
}

bool is_be(Text word) { return is_among(word, {"is", "are", "was", "were"}); }
bool is_subject(Text relation) { return is_among(relation, {"nsubj", "nsubjpass", "csubj"}); }

class Checker : Window {
 public:
  Checker(nb::handle window, nb::list question, nb::handle common, nb::handle lexicon, const Lookup& weights)
      : Window(window), common_(common), lexicon_(lexicon), source_(words.all()), is_content_(size), out_(weights) {
    for (int i = 0; i < size; ++i) is_content_[i] = pos.is(i, {"NOUN", "PROPN", "VERB", "ADJ", "NUM", "ADV", "X"});
    for (nb::handle item : question) {
      const nb::object form = QG_ATTR(item, form), source = QG_ATTR(item, source);
      asked_.push_back({nb::borrow(item), form, utf8(form), source.is_none() ? kNone : nb::cast<int>(source)});
      if (asked_.back().source < kNone || asked_.back().source >= size)
        throw std::invalid_argument("a word's source is outside the window");
    }
    if (asked_.empty()) throw std::invalid_argument("the question has no words");
    head_ = verb_ = root_of(answer);
    Positions seen{head_};
    for (int i = head[head_]; !contains(seen, i); seen.push_back(i), i = head[i])
      if (pos.is(i, {"VERB", "AUX"}) && relation[i] != "xcomp") {
        verb_ = i;
        break;
      }
    const Text entity_type = entity[head_].substr(std::min<std::size_t>(2, entity[head_].size()));
    if (pos.is(answer.first, {"ADP", "SCONJ", "PART"}))
      type_ = source_[answer.first];
    else if (nb::cast<bool>(QG_ATTR(lexicon_, names_people)(words.item(head_))))
      type_ = "people";
    else
      type_ = entity_type.empty() ? pos[head_] : entity_type;
    std::vector<Text> opening;
    for (int i = answer.first; i < answer.second; ++i) {
      if (is_content_[i] && !contains(answer_words_, source_[i])) answer_words_.push_back(source_[i]);
      opening.push_back(blurred(i));
    }
    phrase_ = joined(opening, 0, 4);
  }

  double odds() {
    add_answer(), add_shape(), add_content(), add_verbs(), add_fit();
    return out_.odds();
  }

 private:
  Text word(int i) const { return 0 <= i && i < size ? source_[i] : ""; }
  Text blurred(int i) const { return 0 <= i && i < size && is_content_[i] ? tag[i] : word(i); }

  template <class Visit>
  void for_children(int parent, Visit visit) const {
    for (int i = 0; i < size; ++i)
      if (head[i] == parent && i != parent) visit(i);
  }

  bool is_set_off(int start) const {
    for (int child; (child = std::find(head.begin(), head.end(), start) - head.begin()) < start;) start = child;
    const auto is_aside = [](Text x) { return is_among(x, {",", "(", "[", "—", "–", "--", "-", ":", ";"}); };
    return is_aside(word(start - 1)) || is_aside(source_[start]);
  }

  void add_answer() {
    const nb::object pronouns = QG_ATTR(lexicon_, pronouns);
    bool is_common = true, has_pronoun = false;
    for (int i = answer.first; i < answer.second; ++i) {
      is_common &= !is_content_[i] || is_in(words.item(i), common_);
      has_pronoun |= is_in(words.item(i), pronouns);
    }
    const Text opener = is_content_[answer.first] ? "" : source_[answer.first];
    out_.add("bias");
    out_.add("answer=", type_);
    out_.add("role=", relation[head_]);
    out_.add("clause=", relation[verb_], " ", tag[verb_]);
    out_.add("verb=", source_[verb_]);
    out_.add("phrase=", opener, " ", std::min<int>(answer_words_.size(), 3), " ", is_common);
    out_.add("pattern=", Text(phrase_));
    out_.add("last=", blurred(answer.second - 1), " ", head_ == answer.second - 1);
    out_.add("previous=", blurred(answer.first - 1));
    out_.add("next=", blurred(answer.second));
    out_.at_least("answer_length", answer.second - answer.first, {2, 4, 7, 11});
    out_.at_least("sentence_length", sentence.second - sentence.first, {10, 16, 24, 34, 48});
    if (has_pronoun) out_.add("answer_pronoun");
    if (is_in(words.item(head_), QG_ATTR(lexicon_, vague_nouns))) out_.add("answer_vague");
    const auto start = source_.begin() + sentence.first, stop = source_.begin() + sentence.second;
    for (Text mark : {"\"", "i", "we", "you", "not", "if", ";", ":", "("})
      if (std::find(start, stop, mark) != stop) out_.add("sentence_has=", mark);
  }

  void add_shape() {
    std::vector<Text> pattern;
    for (const Word& w : asked_) pattern.push_back(w.source == kNone ? w.form : blurred(w.source));
    const long length = pattern.size();
    const Text first = pattern[0];
    const std::string opener = joined(pattern, 0, is_among(first, {"who", "when", "where", "why"}) ? 1 : 2);
    out_.add("opens=", joined(pattern, 0, 3));
    out_.add("asks=", opener, " ", type_);
    out_.add("asks_role=", opener, " ", relation[head_]);
    out_.add("asks_first=", first, " ", type_);
    out_.add("asks_ending=", first, " ", suffix(source_[head_], 3), " ", pos[head_] == "PROPN");
    out_.add("asks_verb=", first, " ", source_[verb_]);
    out_.add("asks_phrase=", opener, " ", phrase_);
    out_.add("ends=", pattern.back());
    out_.add("ends_for=", pattern.back(), " ", type_);
    out_.add("closes=", joined(pattern, length - 3, length));
    for (long n = 0; n < length; ++n) out_.add("pair=", pattern[n], " ", n + 1 < length ? pattern[n + 1] : "?");
    out_.at_least("length", length, {5, 7, 9, 12, 15, 19, 23});
  }

  void add_content() {
    std::vector<Text> distinct;
    int content = 0, nouns = 0, names = 0, rare = 0, outside = 0, given = 0;
    for (const Word& w : asked_) {
      const int i = w.source;
      if (i == kNone || !is_content_[i]) continue;
      ++content, nouns += pos.is(i, {"NOUN", "PROPN"}), names += pos[i] == "PROPN";
      rare += !is_in(words.item(i), common_), outside += !holds(sentence, i);
      if (contains(distinct, source_[i])) continue;
      distinct.push_back(source_[i]);
      given += contains(answer_words_, source_[i]);
    }
    out_.at_least("content", content, {1, 2, 3, 4, 5, 7, 9, 12});
    out_.at_least("nouns", nouns, {1, 2, 3, 4});
    out_.at_least("names", names, {1, 2, 3});
    out_.at_least("rare", rare, {1, 2, 3});
    out_.at_least("repeats", content - distinct.size(), {1, 2});
    out_.at_least("outside", outside, {1, 2});
    const auto form = [&](std::size_t n) { return n < asked_.size() ? asked_[n].form : ""; };
    const bool is_kind = is_among(form(0), {"type", "which"}) || is_among(form(1), {"type", "which"});
    if (given) out_.add("gives=", given == int(answer_words_.size()), " ", is_kind);

    const nb::object pointers = QG_ATTR(lexicon_, pointers), vague_nouns = QG_ATTR(lexicon_, vague_nouns);
    bool noun_seen = false;
    for (int n = 0; n < int(asked_.size()); ++n) {
      const Word& w = asked_[n];
      if (is_in(w.form_object, pointers)) {
        out_.add("pointer=", w.form);
        if (is_in(w.form_object, QG_ATTR(lexicon_, pronouns))) out_.add("pronoun=", noun_seen, " ", names > 0);
      } else if (w.source == kNone) {
        if (n) out_.add("added=", w.form), out_.add("added_late=", n > 3, " ", nb::len(w.form_object) > 4);
      } else if (pos[w.source] == "NOUN") {
        noun_seen = true;
        if (n && form(n - 1) == "the" && !is_among(form(n + 1), {"of", "that"}))
          out_.add("the_noun=", is_subject(relation[w.source]), " ", names > 0), out_.add("the=", w.form);
        if (is_in(w.form_object, vague_nouns)) out_.add("vague_noun");
      } else if (pos[w.source] == "PROPN") {
        noun_seen = true;
      }
      if (n && is_digit(w.form.at(0)) &&
          nb::cast<bool>(QG_ATTR(lexicon_, names_a_reference)(QG_ATTR(asked_[n - 1].item, spelling))))
        out_.add("reference");
    }
  }

  void add_verbs() {
    Text kind;
    for (std::size_t n = 0; n < std::min<std::size_t>(asked_.size(), 7) && kind.empty(); ++n)
      kind = is_be(asked_[n].form) ? "be" : is_among(asked_[n].form, {"did", "does", "do"}) ? asked_[n].form : "";
    Positions verbs;
    for (const Word& w : asked_)
      if (w.source != kNone && pos[w.source] == "VERB") verbs.push_back(w.source);
    if (verbs.empty()) return out_.add("verbs=", kind, " none ", is_be(source_[verb_]));
    const int verb = contains(verbs, verb_) ? verb_ : verbs[0];
    bool is_passive = false;
    for_children(verb, [&](int child) { is_passive |= relation[child] == "auxpass"; });
    out_.add("verbs=", kind, " ", tag[verb], " ", is_passive);
    out_.add("voice=", kind, " ", is_passive, " ", is_subject(relation[head_]), " ", verb == verb_);
    const auto is_finite = [&](int i) { return tag.is(i, {"VBD", "VBZ", "VBP"}); };
    out_.at_least("finite", std::count_if(verbs.begin(), verbs.end(), is_finite), {2, 3});
  }

  void add_fit() {
    std::vector<bool> used(size), present(size);
    int jumps = 0, returns = 0, previous = kNone;
    for (const Word& w : asked_) {
      for (int i = 0; i < size; ++i) present[i] = present[i] || i == w.source || holds(answer, i) || source_[i] == w.form;
      if (w.source == kNone) continue;
      used[w.source] = true;
      if (previous != kNone) jumps += w.source != previous + 1, returns += w.source < previous;
      previous = w.source;
    }
    int orphans = 0;
    for (int i = 0; i < size; ++i) {
      if (!used[i] || holds(answer, i) || (!is_content_[i] && pos[i] != "ADP")) continue;
      if (!present[head[i]]) ++orphans, out_.add("orphan=", relation[i]);
      for_children(i, [&](int child) {
        if (present[child] || relation.is(child, {"punct", "det", "cc", "mark", "aux", "case", "intj"})) return;
        out_.add("lacks=", pos[i], " ", relation[child], " ", is_set_off(child));
        if (i == verb_) out_.add("verb_lacks=", relation[child]);
      });
    }
    out_.at_least("orphans", orphans, {1, 2, 3});

    const int governor = head[head_];
    const bool is_preposition = pos[governor] == "ADP", above = !is_preposition || present[head[governor]];
    out_.add("link=", is_preposition, " ", bool(present[governor]), " ", above, " ", asked_[0].form);
    out_.add("has_verb=", bool(present[verb_]));
    for_children(head_, [&](int child) {
      if (!holds(answer, child) && relation[child] != "punct")
        out_.add("answer_lacks=", relation[child], " ", bool(present[child]));
    });
    int unused = 0;
    for (int i = sentence.first; i < sentence.second; ++i) unused += is_content_[i] && !present[i];
    out_.at_least("unused", unused, {1, 2, 4, 7, 12});
    out_.at_least("jumps", jumps, {1, 2, 3, 4, 6});
    out_.at_least("returns", returns, {1, 2, 3});
  }

  nb::handle common_, lexicon_;
  std::vector<Text> source_, answer_words_;
  std::vector<bool> is_content_;
  std::vector<Word> asked_;
  int head_, verb_;
  Text type_;
  std::string phrase_;
  Traits out_;
};

}  // namespace

double question_odds(nb::list words, nb::handle window, nb::handle common, nb::handle lexicon, const Lookup& weights) {
  return Checker(window, words, common, lexicon, weights).odds();
}

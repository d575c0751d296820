// Numbers by word, copied from a dict.
//
// The matmuls push everything else out of the cache, and a dict then misses it four times for each
// word. This misses once, and for many words at a time. It keeps a word's 64-bit hash, not its text.
#pragma once

#include <functional>

#include "words.h"

class Lookup {
 public:
  using Key = std::size_t;
  static_assert(sizeof(Key) == 8);

  explicit Lookup(nb::dict numbers) {
    std::size_t size = 2;
    while (size < 2 * numbers.size()) size *= 2;
    slots_.resize(size);
    for (auto [word, number] : numbers) {
      const Key found = key(utf8(word));
      slots_[place(found)] = {found, nb::cast<double>(number)};
    }
  }

  // Starts to fetch the word's number.
  Key key(std::string_view word) const {
    const Key hash = std::hash<std::string_view>{}(word) | kTaken;
    __builtin_prefetch(&slots_[hash & (slots_.size() - 1)]);
    return hash;
  }

  double get(Key key, double otherwise) const {
    const Slot& slot = slots_[place(key)];
    return slot.key ? slot.number : otherwise;
  }

  std::vector<int> ids(const std::vector<std::string_view>& words, int otherwise) const {
    std::vector<Key> keys;
    keys.reserve(words.size());
    for (std::string_view word : words) keys.push_back(key(word));
    std::vector<int> found(keys.size());
    for (std::size_t i = 0; i < keys.size(); ++i) found[i] = get(keys[i], otherwise);
    return found;
  }

  // The id of a compound's `last_part` (tokens.py).
  int id_of_last_part(std::string_view word, int otherwise) const {
    const std::size_t hyphen = word.rfind('-');
    if (hyphen == word.npos || word.find_first_not_of('-') > hyphen || hyphen + 1 == word.size()) return otherwise;
    return get(key(word.substr(hyphen + 1)), otherwise);
  }

 private:
  static constexpr Key kTaken = Key(1) << 63;  // an empty slot's key is 0

  struct Slot {
    Key key;
    double number;
  };

  std::size_t place(Key key) const {
    std::size_t at = key & (slots_.size() - 1);
    while (slots_[at].key && slots_[at].key != key) at = (at + 1) & (slots_.size() - 1);
    return at;
  }

  std::vector<Slot> slots_;
};

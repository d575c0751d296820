// The twin of `TokenCoder.plain_codes` in annotator.py.
#include <array>
#include <stdexcept>
#include <string>

#include "text.h"
#include "words.h"

namespace {

constexpr int kLongestRun = 4;

constexpr auto kCrcOfByte = [] {
  std::array<unsigned, 256> table{};
  for (unsigned byte = 0; byte < 256; ++byte) {
    unsigned crc = byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc & 1 ? (crc >> 1) ^ 0xedb88320 : crc >> 1;
    table[byte] = crc;
  }
  return table;
}();

unsigned crc32(std::string_view text) {
  unsigned crc = ~0u;
  for (unsigned char byte : text) crc = kCrcOfByte[(crc ^ byte) & 255] ^ (crc >> 8);
  return ~crc;
}

std::string ascii_shape(std::string_view spelling) {
  std::string shape;
  int run = 0;
  for (char c : spelling) {
    const char kind = is_upper(c) ? 'X' : is_lower(c) ? 'x' : is_digit(c) ? 'd' : c;
    run = !shape.empty() && shape.back() == kind ? run + 1 : 1;
    if (run <= kLongestRun) shape += kind;
  }
  return shape;
}

}  // namespace

void code_tokens(IntTable ids, nb::handle tokens, const Lookup& word_ids, const std::vector<unsigned>& buckets,
                 nb::callable shape_of) {
  const Column words(QG_ATTR(tokens, words)), spellings(QG_ATTR(tokens, spellings)), glue(QG_ATTR(tokens, glue));
  const int size = words.size();
  if (int(ids.shape(0)) < size || ids.shape(1) != 5) throw std::invalid_argument("the ids have the wrong shape");
  const std::vector<int> known = word_ids.ids(words.all(), 0);
  for (int i = 0; i < size; ++i) {
    const std::string_view word = words[i], spelling = spellings[i];
    const unsigned shape = is_ascii(spelling) ? crc32(ascii_shape(spelling)) : crc32(utf8(shape_of(spellings.item(i))));
    ids(i, 0) = known[i] ? known[i] : word_ids.id_of_last_part(word, 0);
    ids(i, 1) = crc32(prefix(word, 2)) % buckets.at(0);
    ids(i, 2) = crc32(suffix(word, 3)) % buckets.at(1);
    ids(i, 3) = shape % buckets.at(2);
    ids(i, 4) = glue.item(i).is(Py_True);
  }
}

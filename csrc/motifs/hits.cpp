#include "motifs/hits.h"

namespace genoml {
namespace {

void write_match(const Library& library, const char* letters, StrandId strand, char* out) {
  const Encoding& encoding = library.encoding();
  const std::string_view alphabet = letters_of(encoding.alphabet);
  const size_t width = library.motif_of(strand).width;
  const bool minus = strand % 2 == 1;
  for (size_t at = 0; at < width; ++at) {
    const size_t code = encoding.codes[uint8_t(letters[minus ? width - 1 - at : at])];
    out[at] = code < encoding.size ? alphabet[minus ? 3 - code : code] : unknown_letter(encoding);
  }
  std::fill(out + width, out + library.max_width(), '\0');
}

}  // namespace

size_t Hits::count() const {
  size_t total = 0;
  for (const Part& part : parts) total += part.hits.size();
  return total;
}

void Hits::fill(const Library& library, const Text& text, const int64_t* origins,
                const HitColumns& columns, const Parallel& parallel) const {
  std::vector<size_t> first_rows{0};
  for (const Part& part : parts) first_rows.push_back(first_rows.back() + part.hits.size());

  constexpr size_t kWorthThreads = 1 << 14;
  const Parallel fillers = first_rows.back() < kWorthThreads ? Parallel{} : parallel;
  fillers.run(parts.size(), [&](size_t index, size_t) {
    const Part& part = parts[index];
    const Motif* motifs = library.motifs().data();
    // A tight loop for each column lets the cache misses of its look-ups overlap.
    const auto fill_column = [&](auto* column, auto value_of) {
      if (column == nullptr) return;
      column += first_rows[index];
      for (const Hit hit : part.hits) *column++ = value_of(hit, motifs[hit.strand / 2]);
    };
    fill_column(columns.motif, [](Hit hit, auto&) { return hit.strand / 2; });
    fill_column(columns.minus, [](Hit hit, auto&) { return hit.strand % 2; });
    fill_column(columns.score, [](Hit hit, auto& motif) { return motif.bits(hit.shortfall); });
    fill_column(columns.pvalue, [](Hit hit, auto& motif) { return motif.pvalues[hit.shortfall]; });
    fill_column(columns.level,
                [](Hit hit, auto& motif) { return motif.first_level + hit.shortfall; });

    const HitColumns out = columns;  // a local copy cannot alias what is written
    size_t row = first_rows[index];
    for (auto hit = part.hits.begin(); hit != part.hits.end();) {
      const size_t sequence = text.sequence_at(part.begin + hit->offset);
      const size_t past_sequence = text.begin(sequence + 1) - part.begin;
      const ptrdiff_t to_offset = part.begin - text.begin(sequence);
      const int64_t to_start = to_offset + (origins != nullptr ? origins[sequence] : 0);
      for (; hit != part.hits.end() && hit->offset < past_sequence; ++hit, ++row) {
        if (out.sequence) out.sequence[row] = sequence;
        if (out.start) out.start[row] = to_start + hit->offset;
        if (out.end) out.end[row] = to_start + hit->offset + motifs[hit->strand / 2].width;
        if (out.match) {
          write_match(library, text.sequence(sequence).data() + (to_offset + hit->offset),
                      hit->strand, out.match + row * library.max_width());
        }
      }
    }
  });
}

}  // namespace genoml

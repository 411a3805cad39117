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
    const HitColumns out = columns;  // a local copy cannot alias what is written
    const Part& part = parts[index];
    size_t sequence = text.sequence_at(part.begin);
    size_t row = first_rows[index];
    for (const Hit hit : part.hits) {
      const size_t position = part.begin + hit.offset;
      while (position >= text.begin(sequence + 1)) ++sequence;
      const size_t offset = position - text.begin(sequence);
      const int64_t start = offset + (origins != nullptr ? origins[sequence] : 0);
      const Motif& motif = library.motif_of(hit.strand);
      if (out.sequence) out.sequence[row] = sequence;
      if (out.start) out.start[row] = start;
      if (out.end) out.end[row] = start + motif.width;
      if (out.motif) out.motif[row] = hit.strand / 2;
      if (out.minus) out.minus[row] = hit.strand % 2;
      if (out.score) out.score[row] = motif.bits(hit.shortfall);
      if (out.pvalue) out.pvalue[row] = motif.pvalues[hit.shortfall];
      if (out.level) out.level[row] = motif.first_level + hit.shortfall;
      if (out.match) {
        write_match(library, text.sequence(sequence).data() + offset, hit.strand,
                    out.match + row * library.max_width());
      }
      ++row;
    }
  });
}

}  // namespace genoml

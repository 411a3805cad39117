// Hits, kept in 12 bytes each until they are asked for as columns.
#pragma once

#include <vector>

#include "motifs/library.h"

namespace genoml {

struct Hit {
  uint32_t offset;  // from the beginning of its part
  StrandId strand;
  uint32_t shortfall;
};

// Where to write each column; null for one that is not wanted.
struct HitColumns {
  uint32_t* sequence;
  int64_t* start;
  int64_t* end;
  uint32_t* motif;
  uint32_t* minus;
  double* score;
  double* pvalue;
  int64_t* level;  // see `Motif::first_level`
  char* match;     // `max_width` bytes a hit, padded with zeros, as read on the hit's strand
};

// In the order of the text, then of the motifs, then plus before minus.
struct Hits {
  struct Part {
    size_t begin;  // in the text
    std::vector<Hit> hits;
  };

  size_t count() const;

  // `origins`, unless null, has the coordinate of each sequence's first letter.
  void fill(const Library& library, const Text& text, const int64_t* origins,
            const HitColumns& columns, const Parallel& parallel) const;

  std::vector<Part> parts;
  size_t end;  // the position in the text where the scan stopped
};

}  // namespace genoml

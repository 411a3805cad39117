#include "genes/decoder.h"

#include <cmath>
#include <memory>
#include <utility>

#include "genes/lane.h"

namespace genoml {
namespace {

constexpr int kMargin = kWidestSignal + 32;
constexpr uint16_t kUnknown = 0x8000;  // marks a hexamer whose first letter is unknown
constexpr unsigned kStopEnds = 1 << kSignalKinds;
constexpr unsigned kOnBothStrands = 0x101;  // times one strand's events
// The cost of a UTR that the end of the sequence cuts short, which leaves the protein whole.
constexpr double kCutUtrCost = 2;
constexpr size_t kMostClasses = 1 + 4 + 16;
// A transcript's ends have no fixed letters, so only the best place in each such stretch is tried.
constexpr int kEndSpacing = 16;

struct Node {
  double score;
  int32_t previous, position;
  uint8_t track, is_reverse;
};

// The hexamer that begins at each position, with margins.
class Words {
 public:
  void fill(std::string_view letters, const Encoding& encoding, size_t sequence) {
    words_.resize(letters.size() + 2 * kMargin);
    unsigned word = 0x555;
    for (size_t at = words_.size(); at-- > 0;) {
      const size_t offset = at - kMargin;
      const uint8_t code = offset < letters.size() ? encoding.codes[uint8_t(letters[offset])] : 4;
      if (code > 4) throw ForeignLetter(sequence, offset, letters[offset]);
      // An unknown letter is scored as C. `Pass` keeps it out of codons and splice sites.
      word = word >> 2 | (code == 4 ? 1 : code) << 10;
      words_[at] = word | (code == 4 ? kUnknown : 0);
    }
  }

  bool is_unknown(int position) const { return words_[position + kMargin] & kUnknown; }
  unsigned at(int position, int length = 6) const {
    return (words_[position + kMargin] & (kHexamers - 1)) >> 2 * (6 - length);
  }

  double score(const Signal& signal, int position) const {
    float sums[2] = {signal.cores[at(position - 3)], 0};
    const size_t width = signal.weights.size() / kSignalWords;
    for (size_t place = 0; place < width; ++place) {
      const float weight =
          signal.weights[place * kSignalWords + at(position + signal.first + place, 4)];
      sums[0] = std::exchange(sums[1], sums[0] + weight);  // two chains of additions
    }
    return sums[0] + sums[1];
  }

 private:
  std::vector<uint16_t> words_;
};

// What both strands share.
struct Trellis {
  Words words;
  std::vector<Node> nodes;
  Path intergenic;

  Path extend(Path path, int position, int track, bool is_reverse) {
    nodes.push_back({path.score, path.node, position, uint8_t(track), is_reverse});
    return {path.score, int32_t(nodes.size() - 1)};
  }
};

int region_of(int track) { return (track > kLeftUtr) + (track > kFrame2); }

double cost_of_cutting(int track, double usual) {
  return track == kLeftUtr || track == kRightUtr ? kCutUtrCost : usual;
}

}  // namespace

class GeneDecoder::Strand {
 public:
  Strand(const Tables& tables, Trellis& trellis, bool is_reverse)
      : tables_(tables), grammar_(tables.grammar), trellis_(trellis), is_reverse_(is_reverse) {}

  void begin(double cut_cost) {
    const auto cut = [&](int track, bool exists) {
      return exists
                 ? trellis_.extend({-cost_of_cutting(track, cut_cost), -1}, 0, track, is_reverse_)
                 : Path{};
    };
    std::fill_n(sums_, kTracks, 0);
    for (int track = kLeftUtr; track <= kRightUtr; ++track) {
      exons_[track][0].reset({});
      exons_[track][1].reset(cut(track, region_of(track) == 1 || grammar_.has_utrs()));
    }
    const bool has_introns = !grammar_.signals[kIntronOpen].weights.empty();
    for (Lane& lane : introns_) lane.reset(cut(kIntron, has_introns));
    for (Lane& lane : utr_introns_) lane.reset(cut(kIntron, has_introns && grammar_.has_utrs()));
  }

  void add_letter(int position, int phase) {
    const size_t row = phase * kHexamers + trellis_.words.at(position - grammar_.context);
    for (int track = 0; track < kTracks; ++track) {
      sums_[track] += grammar_.content[row * kTracks + track];
    }
  }

  void end_exons(int position) {
    for (int track = kLeftUtr; track <= kRightUtr; ++track) {
      for (Lane& lane : exons_[track]) lane.drop_before(position);
    }
  }

  // The events of a transcript's ends here.
  unsigned transcript_ends(int position) {
    for (int side = 0; side < 2 && position % kEndSpacing == 0; ++side) {
      Path best;
      for (int at = position; at < position + kEndSpacing; ++at) {
        best.improve(trellis_.words.score(grammar_.signals[side ? kGeneClose : kGeneOpen], at), at);
      }
      best_ends_[side] = best.node;
    }
    return (position == best_ends_[0]) << kGeneOpen | (position == best_ends_[1]) << kGeneClose;
  }

  void handle(unsigned events, int position) {
    const int frame = kFrame0 + position % 3;
    double score;
    const auto occurs = [&](SignalKind kind) {
      if (!(events >> kind & 1)) return false;
      score = trellis_.words.score(grammar_.signals[kind], position);
      return score >= grammar_.signals[kind].least;
    };
    if (occurs(kCodingClose)) {
      const Path path = close_exon(frame, position, false, score);
      grammar_.has_utrs() ? open_exon(kRightUtr, position, false, path) : end_gene(position, path);
    }
    if (events & kStopEnds) {
      exons_[frame][0].drop_before(position - 3);  // a reversed gene begins with its stop
      exons_[frame][1].drop_before(position - 2);
    }
    if (occurs(kGeneClose)) end_gene(position, close_exon(kRightUtr, position, false, score));
    if (occurs(kIntronOpen)) open_introns(position, score);
    if (occurs(kIntronClose)) close_introns(position, score);
    if (occurs(kGeneOpen)) open_exon(kLeftUtr, position, false, after_intergenic(score));
    if (occurs(kCodingOpen)) {
      const Path path = grammar_.has_utrs() ? close_exon(kLeftUtr, position, false, score)
                                            : after_intergenic(score);
      open_exon(frame, position, false, path);
    }
  }

  Path unfinished(int position, double cut_cost) const {
    Path best;
    for (int track = kLeftUtr; track <= kRightUtr; ++track) {
      for (int side = 0; side < 2; ++side) {
        const Lengths& lengths = grammar_.exons[region_of(track)][side][1];
        best.improve(exons_[track][side].leave_open(position, lengths),
                     sums_[track] - cost_of_cutting(track, cut_cost));
      }
    }
    const auto offer = [&](const Lane& lane) {
      best.improve(lane.leave_open(position, grammar_.introns), -cut_cost);
    };
    std::for_each(introns_, introns_ + tables_.classes.size(), offer);
    std::for_each(utr_introns_, utr_introns_ + 2, offer);
    return best;
  }

 private:
  Path after_intergenic(double score) const {
    return {trellis_.intergenic.score + score, trellis_.intergenic.node};
  }

  void end_gene(int position, Path path) {
    if (path.score <= trellis_.intergenic.score) return;
    trellis_.intergenic = trellis_.extend(path, position, kIntergenic, false);
  }

  void open(Lane& lane, int track, int position, Path path) {
    if (path.score == kImpossible) return;
    path = trellis_.extend(path, position, track, is_reverse_);
    lane.open(position, {path.score - (track < kTracks ? sums_[track] : 0), path.node});
  }

  void open_exon(int track, int position, bool after_intron, Path path) {
    open(exons_[track][after_intron], track, position, path);
  }

  Path close_exon(int track, int position, bool before_intron, double score) {
    Path best;
    for (int side = 0; side < 2; ++side) {
      const Lengths& lengths = grammar_.exons[region_of(track)][side][before_intron];
      best.improve(exons_[track][side].close(position, lengths), sums_[track] + score);
    }
    return best;
  }

  void open_introns(int position, double score) {
    for (int held = 0; held < 3; ++held) {
      Lane& lane = introns_[tables_.class_of[held][trellis_.words.at(position - held, held)]];
      const int track = kFrame0 + (position + 3 - held) % 3;
      open(lane, kIntron, position, close_exon(track, position, true, score));
    }
    for (int side = 0; side < 2 && grammar_.has_utrs(); ++side) {
      const Path path = close_exon(side ? kRightUtr : kLeftUtr, position, true, score);
      open(utr_introns_[side], kIntron, position, path);
    }
  }

  void close_introns(int position, double score) {
    Path best[3];
    for (size_t at = 0; at < tables_.classes.size(); ++at) {
      const auto [held, stop_rests] = tables_.classes[at];
      if (stop_rests >> trellis_.words.at(position, (3 - held) % 3) & 1) continue;
      best[held].improve(introns_[at].close(position, grammar_.introns), score);
    }
    for (int held = 0; held < 3; ++held) {
      open_exon(kFrame0 + (position + 3 - held) % 3, position, true, best[held]);
    }
    for (int side = 0; side < 2 && grammar_.has_utrs(); ++side) {
      Path path = utr_introns_[side].close(position, grammar_.introns);
      path.score += score;
      open_exon(side ? kRightUtr : kLeftUtr, position, true, path);
    }
  }

  const Tables& tables_;
  const StrandGrammar& grammar_;
  Trellis& trellis_;
  const bool is_reverse_;
  double sums_[kTracks];
  int best_ends_[2];
  Lane exons_[kRightUtr + 1][2];  // by whether an intron is before
  Lane introns_[kMostClasses], utr_introns_[2];
};

// One worker's memory.
class GeneDecoder::Pass {
 public:
  explicit Pass(const GeneDecoder& decoder)
      : decoder_(decoder),
        forward_(decoder.strands_[0], trellis_, false),
        reverse_(decoder.strands_[1], trellis_, true) {}

  std::vector<GeneSegment> run(const Text& text, size_t sequence, const Encoding& encoding,
                               const double* cut_costs) {
    const int length = text.sequence(sequence).size();
    const Words& words = trellis_.words;
    trellis_.words.fill(text.sequence(sequence), encoding, sequence);
    trellis_.nodes.clear();
    trellis_.intergenic = trellis_.extend({0, -1}, 0, kIntergenic, false);
    forward_.begin(cut_costs[0]);
    reverse_.begin(cut_costs[0]);
    const bool has_utrs = decoder_.strands_[0].grammar.has_utrs();
    for (int position = 0, phase = 0; position <= length;
         ++position, phase = phase < 2 ? phase + 1 : 0) {
      unsigned events = decoder_.events_[words.at(position - 3)];
      if (position < 3) events &= ~(kStopEnds * kOnBothStrands);
      if (has_utrs) {
        events |= forward_.transcript_ends(position) | reverse_.transcript_ends(position) << 8;
      }
      const bool is_known = !words.is_unknown(position);
      if (!is_known || words.is_unknown(position + 1)) events &= ~(kOnBothStrands << kIntronOpen);
      if (words.is_unknown(position - 1) || words.is_unknown(position - 2)) {
        events &= ~(kOnBothStrands << kIntronClose);
      }
      if (events & 0xFF) forward_.handle(events & 0xFF, position);
      if (events >> 8) reverse_.handle(events >> 8, position);
      if (is_known) {
        forward_.add_letter(position, phase);
        reverse_.add_letter(position, phase);
      } else if (position < length) {
        forward_.end_exons(position + 1);
        reverse_.end_exons(position + 1);
      }
    }
    Path best = trellis_.intergenic;
    best.improve(forward_.unfinished(length, cut_costs[1]));
    best.improve(reverse_.unfinished(length, cut_costs[1]));
    return traced(best, sequence, length);
  }

 private:
  // Genes are numbered from the right.
  std::vector<GeneSegment> traced(Path path, int64_t sequence, int64_t end) const {
    std::vector<GeneSegment> segments;
    size_t gene_begin = 0;
    int64_t gene = 0;
    double after = path.score;
    const auto finish_gene = [&](double before) {
      for (; gene_begin < segments.size(); ++gene_begin)
        segments[gene_begin].score = after - before;
      after = before, ++gene;
    };
    for (int32_t at = path.node; at >= 0; at = trellis_.nodes[at].previous) {
      const Node& node = trellis_.nodes[at];
      if (node.track == kIntergenic) {
        finish_gene(node.score);
      } else {
        segments.push_back({sequence, gene, node.position, end, node.track, node.is_reverse, 0});
      }
      end = node.position;
    }
    finish_gene(0);
    std::reverse(segments.begin(), segments.end());
    return segments;
  }

  const GeneDecoder& decoder_;
  Trellis trellis_;
  Strand forward_, reverse_;
};

GeneDecoder::GeneDecoder(StrandGrammar forward, StrandGrammar reverse)
    : strands_{{std::move(forward), {}, {}}, {std::move(reverse), {}, {}}} {
  for (int strand = 0; strand < 2; ++strand) {
    auto& [grammar, classes, class_of] = strands_[strand];
    for (int held = 0; held < 3; ++held) {
      const unsigned rests = 64 >> 2 * held;
      for (unsigned letters = 0; letters < 1u << 2 * held; ++letters) {
        const uint16_t stop_rests =
            held ? grammar.stops >> letters * rests & ((1 << rests) - 1) : 0;
        size_t at = 0;
        while (at < classes.size() &&
               (classes[at].held != held || classes[at].stop_rests != stop_rests))
          ++at;
        if (at == classes.size()) classes.push_back({held, stop_rests});
        class_of[held][letters] = at;
      }
    }
    for (size_t word = 0; word < kHexamers; ++word) {
      unsigned events = grammar.stops >> (word >> 6) & 1 ? kStopEnds : 0;
      for (int kind = kCodingOpen; kind <= kCodingClose; ++kind) {
        const Signal& signal = grammar.signals[kind];
        events |= (!signal.weights.empty() && std::isfinite(signal.cores[word])) << kind;
      }
      events_[word] |= events << 8 * strand;
    }
  }
}

std::vector<GeneSegment> GeneDecoder::decode(const Text& text, const Encoding& encoding,
                                             const double* cut_costs,
                                             const Parallel& parallel) const {
  if (text.longest() > 1 << 27) throw std::invalid_argument("a chunk is too long to decode");
  std::vector<std::vector<GeneSegment>> found(text.sequence_count());
  std::vector<std::unique_ptr<Pass>> passes(parallel.workers(found.size()));
  parallel.run(found.size(), [&](size_t sequence, size_t worker) {
    if (!passes[worker]) passes[worker] = std::make_unique<Pass>(*this);
    found[sequence] = passes[worker]->run(text, sequence, encoding, cut_costs + 2 * sequence);
  });
  std::vector<GeneSegment> all;
  for (const auto& own : found) all.insert(all.end(), own.begin(), own.end());
  return all;
}

}  // namespace genoml

// Word kernels by counting collisions (after Kuksa, Huang and Pavlovic 2008).
//
// Two words of l letters that differ in m agree under C(l - m, t - m) of the masks that hide t
// letters. So the kernel is a weighted sum, over masks, of the inner products of counts of masked
// words, and the weights follow from a triangular system. When both strands are counted, a mask and
// its mirror image give the same product, and one of them is enough.
#pragma once

#include "kernels/word_kernel.h"

namespace genoml {

// Rough nanoseconds, and infinite if there are too many masks.
double mask_cost_per_letter(const WordKernel& kernel);
double mask_gram_cost(const WordKernel& kernel, const Text& x, const Text& y);

void fill_by_masks(const WordKernel& kernel, const Text& x, const Text& y, const Gram& gram,
                   const Parallel& parallel);

// For each sequence of x, the sum of `coefficients[j]` R(x, y_j), in time linear in x and y.
std::vector<double> product_by_masks(const WordKernel& kernel, const Text& x, const Text& y,
                                     const double* coefficients, const Parallel& parallel);

double self_similarity_by_masks(const WordKernel& kernel, const Text& text, size_t index,
                                const Parallel& parallel);

}  // namespace genoml

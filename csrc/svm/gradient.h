// The dual by projected gradients, for kernels whose product with a vector is cheap.
//
// Steps alternate between Barzilai and Borwein's two lengths (Frassoldati, Zanni and Zanghirati
// 2008), measured on the variables that moved. Residuals are updated by products in single
// precision, but convergence is judged only on ones computed afresh in double precision.
#pragma once

#include <functional>

#include "svm/dual.h"

namespace genoml {

// Sets `products` to the kernel times `coefficients`, both by item.
using Product = std::function<void(const double* coefficients, double* products, bool precise)>;

// `start` need not be feasible. An iteration is one product.
Solution solve_by_gradients(const Dual& dual, size_t item_count, const Product& product,
                            std::vector<double> start, Stopping stopping);

}  // namespace genoml

// The numerical kernels. A matrix is an instance whose `x` is the row and `y` the column, so columns are
// contiguous.
#pragma once

#include <debrief/debrief.h>

inline constexpr debrief::FieldID value_field = 0;

// Each kernel adds its floating-point operations to the task's named number "flops". Only lower triangles are
// read and written.

/// Replaces a diagonal tile by its Cholesky factor. Reports a fault if it is not positive definite.
void potrf(debrief::RegionInstance diagonal);
/// `tile = tile * inverse(transpose(diagonal))`
void trsm(debrief::RegionInstance diagonal, debrief::RegionInstance tile);
/// `tile -= left * transpose(right)`
void gemm(debrief::RegionInstance left, debrief::RegionInstance right, debrief::RegionInstance tile);

/// Fills in a symmetric positive definite matrix, whose values depend only on its size.
void generate(debrief::RegionInstance matrix);
/// The Frobenius norm of `matrix - factor * transpose(factor)`, relative to that of `matrix`.
double residual(debrief::RegionInstance matrix, debrief::RegionInstance factor);

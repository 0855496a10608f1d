// A leaf's value and score. The search compares candidates in float and in quanta, which suits both SIMD lanes and
// workstation GPUs; the winner's gain and values are then worked out in double and in the loss's own units.
#pragma once

#include "core/portable.hpp"

namespace foldboost {

template <class Real>
struct LeafRule {
  Real l1;
  Real l2;
  Real max_step;      // Infinite where there is no cap.
  Real smooth;        // path_smooth, as the hessian of that many of the node's rows.
  Real parent_value;  // What smoothing pulls towards.
  Real low;           // Bounds from monotone constraints.
  Real high;
};

template <class Real>
struct Leaf {
  Real value;
  Real score;
};

/// kConstrained may be false where `smooth` is 0 and the bounds are infinite; the result is the same. h is positive.
template <bool kConstrained, class Real>
FB_HD Leaf<Real> fit_leaf(const LeafRule<Real>& rule, Real g, Real h) {
  const Real pull = clamped(g, -rule.l1, rule.l1) - g;
  const Real curvature = h + rule.l2;
  Real value = clamped(pull / curvature, -rule.max_step, rule.max_step);
  if constexpr (kConstrained) {
    value += (rule.parent_value - value) * (rule.smooth / (h + rule.smooth));
    value = clamped(value, rule.low, rule.high);
  }
  return {value, (pull + pull - curvature * value) * value};
}

}  // namespace foldboost

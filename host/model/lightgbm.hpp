// LightGBM's text model format, both ways.
#pragma once

#include <string>
#include <string_view>

#include "model/forest.hpp"

namespace foldboost {

/// LightGBM takes only small whole numbers as categories, and forbids some characters in names. Any other input is
/// *coded*: the exported model takes a category's position in a list. Those lists are in the model too, where
/// LightGBM applies them by itself to the category columns of a pandas frame.
struct LightGbmExport {
  std::string model;

  /// JSON: "inputs", our names in the model's order; "names", from each name that had to change to its new one; and
  /// "categories", from each coded input's name to its list.
  std::string maps;
};

LightGbmExport to_lightgbm(const Forest& forest);

/// The forest in a text model, whose categories are LightGBM's codes. A damaged file, or one with a feature that we
/// lack, is an InputError.
Forest from_lightgbm(std::string_view text);

}  // namespace foldboost

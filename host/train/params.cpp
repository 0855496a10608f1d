#include "train/params.hpp"

#pragma once

#include "outcore/dense.h"
#include "outcore/error.h"
#include "outcore/file.h"
#include "outcore/graph.h"
#include "outcore/kernel.h"
#include "outcore/matrix.h"
#include "outcore/runtime.h"

// The layouts that CuTe prints for SM100's MMAs, which have rows and columns both in mode 0.
//
// An operand is ((rows,k),m,k,stages) and an accumulator ((rows,columns),m,n,stages). Steps pair
// tensors mode by mode, so ((128,16),1,4,3) is regrouped into the matrix with stages (128,64,3).
#pragma once

#include "src/document/document.h"

namespace atomcheck {

// Regroups the tensors that have this form or ask for it, and adds that to their guesses.
void RegroupMmaLayouts(Document& document);

}  // namespace atomcheck

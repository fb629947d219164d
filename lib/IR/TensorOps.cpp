//===- TensorOps.cpp - The operations on tensor memory --------------------===//

#include "IR/TensorOps.h"

using namespace llvm;

namespace tilec {

static constexpr StringLiteral TypeName = "tile.tensor";
static constexpr unsigned ScaleLanes = 32, ScalesPerWord = 4;

TensorType *TensorType::get(const TileType *Tile, unsigned LaneAxis) {
  return cast<TensorType>(TargetExtType::get(Tile->getContext(), TypeName, Tile->element(),
                                             {LaneAxis, Tile->shape()[0], Tile->shape()[1]}));
}

bool TensorType::classof(const Type *T) {
  return T->isTargetExtTy() && T->getTargetExtName() == TypeName;
}

unsigned TensorType::column(unsigned Along, unsigned Across) const {
  if (!holdsScales())
    return Along / TensorLanes * shape()[1] + Across;
  return Across / ScalesPerWord * (alignTo(shape()[laneAxis()], TensorLanes) / ScaleLanes) +
         Along / ScaleLanes;
}

unsigned TensorType::columns() const {
  return holdsScales() ? column(0, alignTo(shape()[1 - laneAxis()], ScalesPerWord))
                       : column(shape()[0], 0);
}

} // namespace tilec

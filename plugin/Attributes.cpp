//===- Attributes.cpp - [[tile::kernel]], [[tile::function]] and the hints ===//

#include "Plugin.h"
#include "Prepare/Annotations.h"

#include "clang/AST/Attr.h"
#include "clang/Sema/DeclSpec.h"
#include "clang/Sema/ParsedAttr.h"
#include "clang/Sema/Sema.h"

using namespace clang;

namespace tilec {
namespace {

struct FunctionAttribute : ParsedAttrInfo {
  /// Without the bare name, Clang drops the arguments, and `__has_cpp_attribute` says no.
  FunctionAttribute(const char *FullName, const char *Name)
      : Names{{ParsedAttr::AS_CXX11, FullName}, {ParsedAttr::AS_CXX11, Name}} {
    Spellings = Names;
  }

  bool diagAppertainsToDecl(Sema &S, const ParsedAttr &Attr, const Decl *D) const override {
    if (!Attr.hasScope())
      errorAt(S.Context, Attr.getLoc(), "write this attribute as '%0'")
          << Names[0].NormalizedFullName;
    else if (!isa<FunctionDecl>(D))
      errorAt(S.Context, Attr.getLoc(), "%0 applies only to functions") << Attr;
    return Attr.hasScope() && isa<FunctionDecl>(D);
  }

  Spelling Names[2];
};

struct KernelAttributeInfo : FunctionAttribute {
  KernelAttributeInfo() : FunctionAttribute("tile::kernel", "kernel") {}

  AttrHandling handleDeclAttribute(Sema &S, Decl *D, const ParsedAttr &Attr) const override {
    ASTContext &Context = S.Context;
    const auto *Method = dyn_cast<CXXMethodDecl>(D);
    const char *Fault = nullptr;
    if (!cast<FunctionDecl>(D)->getReturnType()->isVoidType())
      Fault = "returns void; write its results to a view";
    else if (Method && !Method->isStatic() && !Method->isOutOfLine())
      Fault = "cannot be a member function, unless it is static";
    else if (cast<FunctionDecl>(D)->isVariadic())
      Fault = "cannot take C-style variadic arguments";
    if (Fault) {
      errorAt(Context, D->getLocation(), "a tile kernel %0") << Fault;
      return AttributeNotApplied;
    }
    D->addAttr(AnnotateAttr::Create(Context, KernelMark, nullptr, 0, Attr.getRange()));
    if (Context.getLangOpts().CUDA) {
      D->addAttr(CUDAGlobalAttr::CreateImplicit(Context, Attr.getRange()));
      // As for `__global__`: the host's stub has nothing to do with the kernel's lines.
      if (!Context.getLangOpts().CUDAIsDevice)
        D->addAttr(NoDebugAttr::CreateImplicit(Context));
    }
    return AttributeApplied;
  }
};

struct HelperAttributeInfo : FunctionAttribute {
  HelperAttributeInfo() : FunctionAttribute("tile::function", "function") {}

  AttrHandling handleDeclAttribute(Sema &S, Decl *D, const ParsedAttr &Attr) const override {
    ASTContext &Context = S.Context;
    if (Context.getLangOpts().CUDA) {
      D->addAttr(AnnotateAttr::Create(Context, HelperAttribute, nullptr, 0, Attr.getRange()));
      D->addAttr(CUDAHostAttr::Create(Context, Attr.getRange()));
      D->addAttr(CUDADeviceAttr::Create(Context, Attr.getRange()));
    }
    return AttributeApplied;
  }
};

/// Clang's parser leaves a lone name in a plugin's attribute unresolved. Null after an error.
Expr *argumentOf(Sema &S, const ParsedAttr &Attr) {
  if (Attr.isArgExpr(0))
    return Attr.getArgAsExpr(0);
  CXXScopeSpec NoScope;
  UnqualifiedId Name;
  Name.setIdentifier(Attr.getArgAsIdent(0)->getIdentifierInfo(), Attr.getArgAsIdent(0)->getLoc());
  return S
      .ActOnIdExpression(S.getCurScope(), NoScope, {}, Name, /*HasTrailingLParen=*/false,
                         /*IsAddressOfOperand=*/false)
      .get();
}

/// A hint becomes an annotation with an argument, which Clang instantiates with its template.
template <unsigned Index> struct HintAttributeInfo : FunctionAttribute {
  static constexpr HintKind Kind = HintKinds[Index];

  HintAttributeInfo() : FunctionAttribute(Kind.FullName, Kind.Name) { NumArgs = 1; }

  AttrHandling handleDeclAttribute(Sema &S, Decl *D, const ParsedAttr &Attr) const override {
    Expr *Argument[] = {argumentOf(S, Attr)};
    if (!Argument[0])
      return AttributeNotApplied;
    clang::Attr *Annotation = S.CreateAnnotationAttr(Attr, Kind.FullName, Argument);
    if (!Annotation)
      return AttributeNotApplied;
    D->addAttr(Annotation);
    return AttributeApplied;
  }
  bool isParamExpr(size_t) const override { return true; }
};

const ParsedAttrInfoRegistry::Add<KernelAttributeInfo> AddKernel("tile-kernel", "");
const ParsedAttrInfoRegistry::Add<HelperAttributeInfo> AddHelper("tile-function", "");
const ParsedAttrInfoRegistry::Add<HintAttributeInfo<0>> AddWarps("tile-warps", "");
const ParsedAttrInfoRegistry::Add<HintAttributeInfo<1>> AddStages("tile-stages", "");
const ParsedAttrInfoRegistry::Add<HintAttributeInfo<2>> AddOccupancy("tile-occupancy", "");
const ParsedAttrInfoRegistry::Add<HintAttributeInfo<3>> AddCluster("tile-cluster", "");

} // namespace
} // namespace tilec

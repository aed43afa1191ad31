import pytest

from opp_pack.ops.model import Parameter
from opp_pack.ops.readers.functions import read_functions


def test_only_declarations_count():
    header = """// aclnnStatus aclnnCommented(int a);
#define DECLARE aclnnStatus aclnnInMacro(int a);
#if 0
aclnnStatus aclnnDisabled(int a);
#endif
__attribute__((visibility("default")))
aclnnStatus aclnnFirst(void);
/* 注释
 */ ACLNN_API aclnnStatus
aclnnSecond(int a, /* ) */ int b) __attribute__((deprecated("old")));
inline aclnnStatus aclnnDefined(int a) { aclnnStatus status = aclnnCalled(a); return aclnnCalled(a); }
"""
    functions = read_functions(header.replace("\n", "\r\n").encode("gbk"), "a.h")
    assert [(each.name, each.where, len(each.parameters)) for each in functions] == [
        ("aclnnFirst", "a.h:7", 0),
        ("aclnnSecond", "a.h:10", 2),
    ]


@pytest.mark.parametrize(
    ("written", "name", "kind"),
    [
        ("const aclTensor *x", "x", "const aclTensor*"),
        ("aclOpExecutor* * executor", "executor", "aclOpExecutor**"),
        ("const aclTensor*", "", "const aclTensor*"),
        ("const int64_t", "", "const int64_t"),
        ("unsigned int", "", "unsigned int"),
        ("int64_t axes[4]", "axes", "int64_t*"),
        ("[[maybe_unused]] bool keep = false", "keep", "bool"),
        ("std::map<int, int>& table", "table", "std::map<int, int>&"),
    ],
)
def test_a_parameter_has_one_spelling(written, name, kind):
    [function] = read_functions(f"aclnnStatus aclnnF({written});".encode(), "a.h")
    assert function.parameters == (Parameter(name, kind),)

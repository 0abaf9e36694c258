cc_library(
    name = "mutation",
    testonly = True,
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    copts = ["-O0"],
    linkopts = [
        "-Wl,--wrap=_ZN9atomcheck10ParseSpecsESt17basic_string_viewIcSt11char_traitsIcEE",
        "-Wl,--wrap=_ZN9atomcheck5LowerERKNS_8DocumentERKNS_12LowerOptionsE",
    ],
    tags = ["no-sanitizers"],
    deps = [
        "//tests/base:base_test_cases",
        "//tests/catalogue:catalogue_test_cases",
        "//tests/cli:cli_test_cases",
        "//tests/contents:contents_test_cases",
        "//tests/copies:copies_test_cases",
        "//tests/document:document_test_cases",
        "//tests/expr:expr_test_cases",
        "//tests/fix:fix_test_cases",
        "//tests/import/pasted:pasted_test_cases",
        "//tests/launch:launch_test_cases",
        "//tests/layout:layout_test_cases",
        "//tests/lower:lower_test_cases",
        "//tests/mend:mend_test_cases",
        "//tests/number:number_test_cases",
        "//tests/order:order_test_cases",
        "//tests/order/campaign:campaign_test_cases",
        "//tests/picture:picture_test_cases",
        "//tests/ptx:ptx_test_cases",
        "//tests/scalar:scalar_test_cases",
        "//tests/semantics:semantics_test_cases",
        "//tests/sim:sim_test_cases",
        "//tests/simulate:simulate_test_cases",
        "//tests/verify:verify_test_cases",
    ],
    alwayslink = True,
)

cc_test(
    name = "sample_test",
    args = [
        "entries",
        "rules",
    ],
    env = {"ATOMCHECK_MUTANT_STRIDE": "29"},
    tags = ["no-sanitizers"],
    deps = [":mutation"],
)

cc_test(
    name = "routes_test",
    args = ["routes"],
    tags = ["no-sanitizers"],
    deps = [":mutation"],
)

cc_binary(
    name = "mutants",
    testonly = True,
    data = ["@conda//:bin/z3"],
    env = {"Z3": "$(rootpath @conda//:bin/z3)"},
    tags = ["manual"],
    deps = [":mutation"],
)

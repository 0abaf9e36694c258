load("//tools:rules.bzl", "folder_test")

folder_test(
    name = "campaign_test",
    copts = [],
)

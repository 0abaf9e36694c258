load("//tools:rules.bzl", "folder_test")

folder_test(name = "copies_test")

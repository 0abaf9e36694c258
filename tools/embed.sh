#!/usr/bin/env bash
# Usage: embed.sh HEADER FUNCTION FILE...   Prints C++ that defines FUNCTION to return the files.
set -euo pipefail
header=$1 function=$2
shift 2
printf '#include "%s"\nnamespace atomcheck {\n' "$header"
printf 'std::span<const EmbeddedFile> %s() {\nusing namespace std::literals;\n' "$function"
printf 'static constexpr EmbeddedFile kFiles[] = {\n'
for file; do printf '{"%s", R"embedded(%s\n)embedded"sv},\n' "$file" "$(<"$file")"; done
printf '};\nreturn kFiles;\n}\n}\n'

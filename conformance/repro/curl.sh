set -eu
export LC_ALL=C
for tool in curl jq; do
    command -v "$tool" >/dev/null || { echo "This script needs $tool." >&2; exit 2; }
done
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
cd "$work"
printf '%s\n' silent show-error globoff path-as-is http1.1 'noproxy *' "max-time $SECONDS_EACH" \
    'header Expect:' 'header Accept:' 'header Accept-Encoding:identity' 'user-agent bap-conformance' >options

# The start of a body, without the members that are secret, and with nothing that a terminal would act on.
excerpt() {
    head -c 2000 | jq -Rr 'gsub("[\\p{Cc}\\p{Cf}]"; "?")' | sed -E 's/("(credential|join_secret|ticket|retry_key)" *: *")[^"]*/\1[secret]/g; s/^/    /'
}

# show NUMBER TITLE [HEADERS]: a request and its response.
show() {
    printf '%s. %s\n' "$1" "$2"
    touch "$1.head" "$1.body"
    printf '%s\n' "$(excerpt <"$1.request")" "$(tr -d '\r' <"$1.head" | head -n "${3:-1}" | excerpt)"
    printf '%s\n' "$(excerpt <"$1.body")"
}

# member NUMBER PATH: a string from a response, as it is written between JSON's quotes.
member() {
    jq -er "$2 | strings | tojson | .[1:-1]" <"$1.body" && return
    echo "The replay cannot go on: response $1 has no $2." >&2
    exit 1
}

repeat() { awk -v count="$1" 'BEGIN { getline unit; while (count-- > 0) printf "%s", unit }'; }
fresh() { od -An -N6 -tx1 /dev/urandom | tr -d ' \n'; }
last_part() { printf %s "${1##*.}"; }

# unlike ID N: the Nth id that looks like this one, and was never issued.
unlike() {
    jq -nr --arg id "$1" --argjson n "$2" '
        def turn($from; $count): if . >= $from and . < $from + $count then $from + (. - $from + $n + 1) % $count else . end;
        $id | if test("^\\D*\\d{1,4}$") then "\(.)\(1000 + $n)"
        else .[:-8] + (.[-8:] | explode | map(turn(48; 10) | turn(97; 6) | turn(65; 6) | turn(103; 20) | turn(71; 20)) | implode) end'
}

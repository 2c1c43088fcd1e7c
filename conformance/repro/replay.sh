# What the script's language lacks. Each function is a step: sh replay STEP ARGUMENT...
. "$WORK/settings"

# check: the adapter's directory and its variables are there.
check() { cd "$ADAPTER_DIR" || fail "say where the adapter runs: -e ADAPTER_DIR=DIR"; }

# run WHO [-env CHANGE... --] WORD...: becomes the adapter, or the command of an --adapter-* option.
# WHO@N puts N in the place of {account}. A word that starts with %b: is spelled as for printf's %b.
run() {
    who=${1%@*} account=${1##*@} changes= program=$ADAPTER; shift
    for word; do
        shift
        case $word in %b:*) word=$(printf %bx "${word#%b:}"); word=${word%x};; esac
        set -- "$@" "$word"
    done
    if [ "$1" = -env ]; then
        changes=/usr/bin/env; shift
        while [ "$1" != -- ]; do changes="$changes $(quoted "$1")"; shift; done
        shift
    fi
    case $1 in
        --adapter-init) program="$ADAPTER $ADAPTER_INIT"; shift;;
        --adapter-revoke) program="BAP_HOOK=$1 $ADAPTER_REVOKE"; shift;;
        --adapter-setup) program="BAP_HOOK=$1 $ADAPTER_SETUP"; shift;;
        --adapter-rebind) program="BAP_HOOK=$1 $ADAPTER_REBIND"; shift;;
        --adapter-teardown) program="BAP_HOOK=$1 $ADAPTER_TEARDOWN"; shift;;
    esac
    [ "$account" = "$who" ] || program=$(printf %s "$program" | LC_ALL=C sed "s/{account}/$account/g")
    check
    eval "become $changes $program \"\$@\""
}

# ask WHO WORD...: one command. Its request is the line on stdin, less the line feed.
ask() { IFS= read -r request; printf %s "$request" | feed "$@"; }

# feed WHO WORD...: one command, on stdin as it is.
feed() { (run "$@"); echo "[exit status $?]" >&2; }

# job NAME WHO WORD...: a command that later steps talk to. The job lasts until `end`, even if the command does not.
job() {
    job=$WORK/$1; shift
    : >"$job.out"; : >"$job.err"; echo $$ >"$job.group"
    { sh "$WORK/replay" lead "$job" "$@"; echo "[exit status $?]" >"$job.status"; } |
        (ulimit -f 20000; exec cat >"$job.out")
    : >"$job.over"
    cat >/dev/null
    exec sleep 86400
}
lead() { echo $$ >"$1.pid"; exec 2>"$1.err"; shift; run "$@"; }

# await NAME SECONDS COUNT EVENT [TEXT]: waits for that many such events. It goes on without them, as a fault may be why.
await() {
    patiently "$2" came "$1" "$3" "$4" "$(printf %s "$5" | tr -d ' ')" || echo "[no such event within $2 s]"
}
came() {
    over=; [ -e "$1.over" ] && over=yes
    count=$(tr -d ' \t' 2>/dev/null <"$1.out" | grep -aF "\"event\":\"$3\"" | grep -acF -e "$4")
    [ "$count" -ge "$2" ] || { [ "$over" ] && echo "[it ended without that event]"; }
}

# exits NAME SECONDS: waits for the command's exit.
exits() { patiently "$2" test -e "$1.over" || echo "[no exit within $2 s]"; }

# terminate NAME: SIGTERM to the command alone.
terminate() { patiently 20 test -s "$1.pid" && { [ -e "$1.status" ] || kill -s TERM "$(cat "$1.pid")"; }; }

# end NAME: SIGKILL to the job and all that it started.
end() { patiently 20 test -s "$1.group" && kill -s KILL -- "-$(cat "$1.group")"; }

# show NAME: all that the command wrote, and how it ended.
show() { cat "$1.out"; cat "$1.err" >&2; cat "$1.status" >&2 2>/dev/null || echo "[it ran until the script ended it]" >&2; }

# append FILE PIECE...: adds exact bytes. The pieces are `text %b-TEXT`, `value TEXT`, `times COUNT %b-TEXT`,
# and `upto SIZE CHARACTER`, which pads the file to that size.
append() {
    file=$1; shift; : >>"$file"
    while [ $# -gt 0 ]; do
        case $1 in
            text) printf %b "$2" >>"$file"; shift 2;;
            value) printf %s "$2" >>"$file"; shift 2;;
            times) repeat "$2" "$3"; shift 3;;
            upto) repeat $(($2 - $(wc -c <"$file"))) "$3"; shift 3;;
            *) fail "append has no piece called $1";;
        esac
    done
}
repeat() {
    count=$1; printf %b "$2" >unit
    while [ "$count" -gt 0 ]; do
        [ $((count % 2)) = 0 ] || cat unit >>"$file"
        cat unit unit >units; mv units unit; count=$((count / 2))
    done
}

# piece FILE SKIPPED [COUNT]: some of a file's bytes.
piece() { tail -c "+$(($2 + 1))" "$1" | if [ "$3" ]; then head -c "$3"; else cat; fi; }

# The next four print {"value": ...} for `jsonenv`, and take text that is escaped for JSON.

# unlike ID N: the Nth id of the same shape that the adapter never issued.
unlike() {
    id=$1 n=$2 LC_ALL=C awk 'BEGIN {
        id = ENVIRON["id"]; n = ENVIRON["n"] + 0
        split("0123456789 abcdef ABCDEF ghijklmnopqrstuvwxyz GHIJKLMNOPQRSTUVWXYZ", classes, " ")
        if (id ~ /^[^0-9]*[0-9][0-9]?[0-9]?[0-9]?$/) id = id (7000 + n)
        else for (i = length(id); i > 0 && i > length(id) - 8 && substr(id, i - 1, 1) != "\\"; i--)
            for (c in classes) if (at = index(classes[c], substr(id, i, 1))) {
                id = substr(id, 1, i - 1) substr(classes[c], (at + n % 5) % length(classes[c]) + 1, 1) substr(id, i + 1)
                n = int(n / 5); break
            }
        printf "{\"value\":\"%s\"}\n", id
    }'
}
fresh() { value "$(od -An -N6 -tx1 /dev/urandom | tr -d ' \n')"; }
last_part() { value "${1##*.}"; }
secret_in() { value "$(tr -d ' \r\n' <"$1" | sed 's/[\\"]/\\&/g')"; }
value() { printf '{"value":"%s"}\n' "$1"; }

# rebind FILE OLD NEW KEY:N...: changes a profile's team behind the adapter's back, until `restore FILE`.
# KEY:N is the Nth time that OLD follows that key, or no key.
rebind() {
    file=$1 old=$2 new=$3; shift 3
    cp "$file" "$(kept "$file")" || fail "this adapter keeps its profile elsewhere"
    { cat "$(kept "$file")"; echo; } | old=$old new=$new places=" $* " LC_ALL=C awk '{
        old = ENVIRON["old"]; seen = ""; rest = $0
        if (NR > 1) printf "\n"
        while (at = index(rest, old)) {
            printf "%s", substr(rest, 1, at - 1); seen = seen substr(rest, 1, at - 1); rest = substr(rest, at)
            if (seen ~ /[A-Za-z0-9]$/ || substr(rest, length(old) + 1) ~ /^[A-Za-z0-9]/) text = taken = substr(rest, 1, 1)
            else {
                key = match(seen, /[A-Za-z_]+["\047 \t]*[:=]["\047 \t]*$/) ? substr(seen, RSTART) : ""
                sub(/[^A-Za-z_].*/, "", key); taken = old; count[key]++
                text = index(ENVIRON["places"], " " key ":" count[key] " ") ? ENVIRON["new"] : old
            }
            printf "%s", text; seen = seen taken; rest = substr(rest, length(taken) + 1)
        }
        printf "%s", rest
    }' | overwrite "$file"
}
restore() { [ ! -e "$(kept "$1")" ] || overwrite "$1" <"$(kept "$1")"; rm -f "$(kept "$1")"; }
kept() { printf kept.; printf %s "$1" | cksum | tr ' ' .; }
overwrite() { if [ -w "$1" ]; then cat >"$1"; else chmod u+w "$1"; cat >"$1"; chmod u-w "$1"; fi; }

patiently() {
    tries=$(($1 * 20)); shift
    until "$@"; do [ $((tries -= 1)) -gt 0 ] || return 1; sleep 0.05; done
}
quoted() { printf "'"; printf "%s'\n" "$1" | LC_ALL=C sed "s/'/'\\\\''/g; \$s/'\\\\''\$/'/"; }
fail() { echo "$1" >&2; exit 1; }

"$@"

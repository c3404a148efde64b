# shellcheck shell=sh disable=SC2154,SC2016,SC2086,SC2317,SC2013,SC2030,SC2031
#
# Makes one run where there may be nothing but a POSIX shell, and reports on it in marked lines of
# its output, which transcript.c reads. The program carries this text, less its comments.
#
# script.c puts these before it:
#   sd_run        the run's id                  sd_limit      its time-out in seconds, or nothing
#   sd_dir        its directory, if shared      sd_here       the working directory
#   sd_needs_here whether that must exist       sd_stepdiff   the program, unless nothing is traced
#   sd_tracing    options of `record`           sd_queued     whether a scheduler started this
#   sd_serves     whether there is a server     sd_secrets    variables that must have arrived
#   sd_shared and sd_own set the variables of all arms and of this one. sd_command, sd_server and
#   sd_ready call their argument with those words.

sd_mark="@stepdiff:$sd_run@"
sd_claim=$sd_dir.claim
sd_path=$PATH
sd_setsid=$(command -v setsid)
sd_boot='' sd_groups='' sd_child='' sd_helpers='' sd_began='' sd_ended='' sd_is_ready='' sd_out='' sd_claimed=''
read -r sd_self _ 2>/dev/null </proc/self/stat

sd_say() { printf '%s %s\n' "$sd_mark" "$*"; }

# Sets sd_time. BusyBox's date may know only whole seconds, and the uptime then gives hundredths.
sd_clock() {
    [ "$sd_boot" ] || sd_time=$(date +%s.%N)
    case $sd_time in *.[0-9]*) [ "$sd_boot" ] || return ;; esac
    read -r sd_up _ </proc/uptime || return
    sd_boot=${sd_boot:-$((${sd_time%.*} - ${sd_up%.*}))}
    sd_time=$((sd_boot + ${sd_up%.*})).${sd_up#*.}
} 2>/dev/null

# Sets sd_alive to what is left of the run, and sd_strays to the part of that which has left the
# run's process groups but kept its variables.
sd_find_left() {
    sd_alive='' sd_strays='' sd_pattern=STEPDIFF_JOB=$sd_mark
    for sd_group in $sd_groups; do
        sd_pattern="$sd_pattern|^[0-9]+ \(.*\) [^ZX] [0-9]+ $sd_group "
        if [ "$sd_self" != $$ ] && kill -s 0 -- "-$sd_group"; then sd_alive="$sd_alive -$sd_group"; fi
    done
    [ "$sd_self" = $$ ] || return
    for sd_file in $(LC_ALL=C grep -lsE "$sd_pattern" /proc/[0-9]*/stat /proc/[0-9]*/environ); do
        sd_pid=${sd_file#/proc/} sd_pid=${sd_pid%/*}
        case "$sd_alive " in *" $sd_pid "*) continue ;; esac
        sd_alive="$sd_alive $sd_pid"
        case $sd_file in */environ) sd_strays="$sd_strays $sd_pid" ;; esac
    done
}

# Signals all that is left, and waits for up to 10 s. A child that has only just been forked has no
# group yet.
sd_end_with() {
    [ -z "$sd_child" ] || kill -s 0 -- "-$sd_child" || kill -s "$1" "$sd_child"
    for sd_group in $sd_groups; do kill -s "$1" -- "-$sd_group"; done
    sd_tries=0
    while sd_find_left; [ "$sd_alive" ] && [ $sd_tries -le 110 ]; do
        if [ "$1" = KILL ]; then kill -s KILL -- $sd_alive; elif [ $sd_tries = 0 ]; then kill $sd_strays; fi
        sd_tries=$((sd_tries + 1))
        if [ $sd_tries -le 10 ]; then sleep 0.00$((sd_tries - 1)); else sleep 0.1; fi
    done
    [ -z "$sd_alive" ]
} 2>/dev/null

sd_send_files() {
    cd "$sd_out" || return
    find . -type f ! -path '*/.*' | while IFS= read -r sd_file; do
        sd_say file "$(($(wc -c <"$sd_file")))" "${sd_file#./}"
        base64 <"$sd_file" | sed "s/^/$sd_mark data /"
    done
    cd / && rm -rf "$sd_out"
}

# Arguments: the exit status, then how the run ended and any detail.
sd_finish() {
    trap '' TERM INT HUP PIPE ALRM USR1
    sd_status=$1
    shift
    sd_clock
    sd_say time "${sd_ended:-$sd_time}" "$sd_began"
    sd_say "$@"
    [ -z "$sd_helpers" ] || kill -s KILL $sd_helpers 2>/dev/null
    sd_end_with TERM || sd_end_with KILL || sd_say survivors
    if [ "$sd_out" ] && [ "$sd_out" != "$sd_dir" ]; then sd_send_files; fi
    sd_say end
    if [ "$sd_claimed" ]; then cat "$sd_dir.out" >&4; fi
    # Whether a job that was stopped has failed or was pre-empted is for the scheduler to say.
    if [ "$sd_claimed" ] && [ "$1" != stopped ]; then : >"$sd_claim/ended"; fi
    exit "$sd_status"
}

sd_expire() {
    if [ "$sd_serves" ] && [ -z "$sd_is_ready" ]; then sd_finish 124 unready "${sd_limit:-1800}"; fi
    [ -z "$sd_limit" ] || sd_finish 124 timeout "$sd_limit"
}

sd_check_server() {
    [ -s "$sd_out/.server" ] || return 0
    read -r sd_status <"$sd_out/.server"
    sd_finish 1 "died${sd_is_ready:+-loaded}" "$sd_status"
}

# Begins a subshell that belongs to the run.
sd_enter() {
    export STEPDIFF_JOB="$sd_mark" STEPDIFF_RUN_ID="$sd_run" STEPDIFF_DIR="$sd_out"
    export PYTHONUNBUFFERED="${PYTHONUNBUFFERED-1}"
    exec </dev/null 3<&- 4>&-
    sd_shared
}

sd_exec() { exec "$@"; }

# Becomes a command in a session of its own, which is killed if this shell is.
sd_session() {
    exec $sd_setsid /bin/sh -c '( (PATH=$1; while kill -s 0 "$0"; do sleep 2; done
        kill -s KILL -- -$$) >/dev/null 2>&1 & ); shift; exec "$@"' $$ "$sd_path" "$@"
}

sd_record() { unset STEPDIFF_DIR; sd_session "$sd_stepdiff" record -q -o "$sd_out" $sd_tracing -- "$@"; }

sd_serve() {
    sd_session /bin/sh -c 'trap : TERM; main=$1; shift; "$@"; echo $? >"$0"; kill -s USR1 $main' \
        "$sd_out/.server" $$ "$@"
}

# `wait` also returns when a signal has been handled.
sd_await() {
    sd_child=$1
    while wait "$1"; sd_status=$?; [ $sd_status -gt 128 ] && kill -s 0 "$1"; do :; done 2>/dev/null
    sd_child=''
}

sd_start_server() {
    sd_exports=''
    if [ "$sd_stepdiff" ]; then
        sd_exports=$(sd_enter; sd_own; unset STEPDIFF_DIR; "$sd_stepdiff" env -o "$sd_out" $sd_tracing) ||
            sd_finish 125 unfit "the collector cannot be attached"
    fi
    echo "$sd_heading" >"$sd_out/$sd_log"
    (sd_enter; sd_own; eval "$sd_exports"; sd_server sd_serve) >>"$sd_out/$sd_log" 2>&1 &
    sd_groups=$! sd_probes=0
    until [ "$sd_is_ready" ]; do
        (sd_enter; sd_ready sd_exec) >/dev/null 2>&1 &
        sd_await $!
        sd_probes=$((sd_probes + 1))
        case $sd_status in
        0) sd_is_ready=1 ;;
        126 | 127) sd_finish 125 unfit "the command of --ready cannot be run" ;;
        *) if [ $sd_probes -le 50 ]; then sleep 0.1; else sleep 1; fi ;;
        esac
    done
}

# A scheduler may hold two copies of this script. Where the directory is shared, only one runs, and
# shows the sweep that it is alive.
sd_take_claim() {
    if [ -e "$sd_dir.cancelled" ]; then exit 1; fi
    if ! mkdir "$sd_claim"; then : >"$sd_claim/repeated"; exit 0; fi
    sd_claimed=1
    echo "stepdiff: until this job ends, its output goes to $sd_dir.out"
    exec 4>&1 >"$sd_dir.out" 2>&1
    (
        export STEPDIFF_JOB="$sd_mark"
        while sleep 5 && kill -s 0 $$; do
            touch -c "$sd_claim"
            if [ -e "$sd_dir.cancelled" ]; then kill $$; fi
        done
    ) >/dev/null 2>&1 4>&- &
    sd_helpers=$!
}

# The sweep sends one line at once. If that arrives, another line or the end of input means stop.
sd_listen() {
    exec 3<&0
    (read -r _ && { read -r _; kill $$; }) <&3 >/dev/null 2>&1 &
    sd_helpers=$!
}

sd_prepare() {
    if [ -d "$sd_here" ]; then
        cd "$sd_here" || sd_finish 125 unfit "it cannot enter $sd_here"
    elif [ "$sd_needs_here" ]; then
        sd_finish 125 unfit "the checkout $sd_here is not there"
    fi
    for sd_name in $sd_secrets; do
        eval "[ \"\${$sd_name+set}\" ]" ||
            sd_finish 125 unfit "$sd_name holds a secret, so the script does not, and the launcher did not pass it on"
    done
    if [ "$sd_stepdiff" ]; then
        [ -x "$sd_stepdiff" ] || sd_stepdiff=$(command -v stepdiff) ||
            sd_finish 125 unfit "stepdiff is not installed there; install or mount it, or give --no-trace"
        [ "$sd_out" ] ||
            sd_finish 125 unfit "it cannot write to the sweep's directory; share that, or give --no-trace"
    fi
    [ "$sd_out" ] || sd_out=$(mktemp -d) || sd_finish 125 unfit "it has no temporary directory"
}

exec 2>&1
if [ -d "$sd_dir" ] && [ -w "$sd_dir" ]; then sd_out=$sd_dir; fi
if [ "$sd_queued" ] && [ -w "${sd_dir%/*}" ]; then sd_take_claim; fi
trap 'sd_finish 143 stopped' TERM INT HUP PIPE
trap sd_expire ALRM
trap sd_check_server USR1
sd_clock
read -r sd_host 2>/dev/null </proc/sys/kernel/hostname || sd_host=$(uname -n)
sd_say start "$sd_time" "$sd_host"
sd_prepare
[ "$sd_queued" ] || sd_listen
if [ "$sd_limit$sd_serves" ]; then
    (export STEPDIFF_JOB="$sd_mark"; sleep "${sd_limit:-1800}" && kill -s ALRM $$) >/dev/null 2>&1 4>&- &
    sd_helpers="$sd_helpers $!"
fi
if [ "$sd_serves" ]; then sd_start_server; sd_clock; fi

sd_began=$sd_time
if [ "$sd_serves" ]; then
    (sd_enter; sd_command sd_session) &
elif [ "$sd_stepdiff" ]; then
    (sd_enter; sd_own; sd_command sd_record) &
else
    (sd_enter; sd_own; sd_command sd_session) &
fi
sd_groups="$sd_groups $!"
sd_await $!
# A load may end as soon as its server is gone, which may be just before that is reported.
if [ "$sd_serves" ]; then sd_clock; sd_ended=$sd_time; sleep 0.$((sd_status ? 2 : 0))2; fi
sd_check_server
sd_finish $sd_status exit $sd_status

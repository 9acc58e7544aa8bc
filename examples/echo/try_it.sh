#!/usr/bin/env bash
# Starts the echo server that is named, talks to it, and waits for a tick that counts us.
set -euo pipefail
coproc server { exec "$1"; }
trap "kill $server_PID" EXIT

read -r _ _ host port <&"${server[0]}"
exec {socket}<>"/dev/tcp/$host/$port"
echo hello >&"$socket"
read -r reply <&"$socket"
[[ $reply == hello ]]
until [[ ${tick-} == "1 connected" ]]; do read -r tick <&"${server[0]}"; done

#!/bin/sh
# Follows the Dockerfile in a minimal Debian made by debootstrap, for a machine with no container engine.
# Then, as the image's user, checks the image's targets and runs `make run` until it has done trials.
#   sudo scripts/try_image.sh NEW-FOLDER [MIRROR]
# The mirror is by default the one in this machine's apt settings. PORT is the service's, by default 8123.
set -eu
[ $# -ge 1 ] && [ ! -e "$1" ] || { echo "usage: $0 NEW-FOLDER [MIRROR]" >&2; exit 2; }
if [ $$ != 1 ]; then
    # Its mounts and its processes end with it.
    exec unshare --mount --pid --fork --kill-child --mount-proc "$0" "$@"
fi
root=$(realpath "$1")
port=${PORT:-8123}
cd "$(dirname "$0")/.."
suite=$(sed -n 's/^FROM debian:\([a-z]*\).*/\1/p' Dockerfile)
# shellcheck disable=SC2016
mirror=${2:-$(apt-get indextargets --format '$(REPO_URI)' "Label: Debian" | head -n 1)}
[ -n "$mirror" ] || { echo "This machine's apt has no mirror of Debian: name one." >&2; exit 2; }

debootstrap --variant=minbase "$suite" "$root" "$mirror" >/dev/null
mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
cp /etc/hosts /etc/resolv.conf "$root/etc/"
# As in Debian's images, a package starts no service.
printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
chmod +x "$root/usr/sbin/policy-rc.d"
[ -z "${PIP_CERT:-}" ] || install -m 644 "$PIP_CERT" "$root/etc/pip-cert.pem"

user=root folder=/ path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
inside() {
    home=$(awk -F: -v user="$user" '$1 == user { print $6 }' "$root/etc/passwd")
    env -i HOME="$home" PATH="$path" ${PIP_CERT:+PIP_CERT=/etc/pip-cert.pem} ${PIP_INDEX_URL:+"PIP_INDEX_URL=$PIP_INDEX_URL"} \
        "$(command -v chroot)" --userspec="$user" "$root" sh -ec "cd $folder; $1" </dev/null
}

sed -e ':join' -e '/\\$/{N;s/\\\n//;bjoin}' -e '/^#/d' -e '/^$/d' Dockerfile >"$root/tmp/steps"
while read -r step words; do
    echo "$step $words"
    case $step in
    FROM | ENTRYPOINT) ;;
    WORKDIR) folder=$words && mkdir -p "$root$folder" ;;
    USER) user=$words ;;
    ENV) path=$(inside "export $words; echo \$PATH") ;;
    RUN) inside "$words" ;;
    COPY)
        if [ "$words" = ". ." ]; then
            sed 's|^\*\*/||' .dockerignore | tar -c --exclude-from=- . | tar -x --no-same-owner -C "$root$folder"
        else
            install -D -t "$root$folder/${words#* }" "${words% *}"
        fi
        ;;
    *) echo "This script does not know the step $step." >&2 && exit 2 ;;
    esac
done <"$root/tmp/steps"

inside "id; shadefuzz list targets"
for target in swiftshader lavapipe radv-navi21 nvk naga; do
    inside "shadefuzz check $target | tail -n 1; shadefuzz check $target >/dev/null"
done

# The image has no make. Everything else that `make run` needs is there, so its user needs no sudo.
(user=root && inside "apt-get update -qq; apt-get install -y -qq make >/dev/null")
inside "cp -r /src checkout; cd checkout; exec make run PORT=$port WORKERS=1" &
export_token="export SHADEFUZZ_URL=http://127.0.0.1:$port SHADEFUZZ_TOKEN=\$(cat checkout/.data/admin-token)"
# Its one worker surveys every target first.
for _ in $(seq 360); do
    sleep 5
    kill -0 $! 2>/dev/null || break
    if inside "$export_token; shadefuzz campaigns --json" 2>/dev/null | grep -q '"trials_done": [1-9]'; then
        inside "$export_token; shadefuzz campaigns"
        echo "The image's steps and make run work as $user."
        exit 0
    fi
done
echo "make run did no trial." >&2
exit 1

#!/bin/bash
# Installs, upgrades or removes earmark as a service on 64-bit Raspberry Pi OS, or any Debian from Bookworm on.
set -euo pipefail

SOURCE=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
ACCOUNT=earmark
PREFIX=/opt/earmark
DATA=/var/lib/earmark
ACTIONS_STATE=/var/lib/earmark-actions
CACHE=/var/cache/earmark
COMMAND=/usr/local/bin/earmark
UNITS=/etc/systemd/system
USER_UNIT=/etc/systemd/user/earmark.service
TMPFILES=/etc/tmpfiles.d/earmark.conf
PACKAGES=(acl ca-certificates libportaudio2 python3 python3-venv)
NO_YAMNET=$PREFIX/no-yamnet
YAMNET_LEAST_MIB=700 # a Pi with 1 GB has about 900, and a Zero 2 W about 400
DEMO_MIB=300         # 170 of its own, and the libraries' code

usage() {
    cat <<END
Usage: sudo ./install.sh [OPTION...]

Installs earmark as a service. Run it again to upgrade: the config, the recordings
and the choices below are kept.

  --mqtt[=BROKER]  run the bridge to Home Assistant; BROKER goes into the config
  --web            run the web page
  --web=lan        also open it to the home network, and show its link as a QR code
  --web=local      also close it to other machines, as it is at first
  --no-mqtt        stop running the bridge
  --no-web         stop running the page
  --yamnet[=FILE]  fetch YAMNet from Google, or copy it from FILE (the default with 1 GB or more)
  --no-yamnet      do not fetch it
  --desktop        listen as you, through PipeWire (the default on a desktop)
  --headless       listen as the account $ACCOUNT, straight from the sound card
  --user=NAME      who may teach it (default: whoever called sudo)
  --remove         remove everything but $DATA and its account
END
}

say() { printf '\n==> %s\n' "$*"; }
fail() { echo "Error: $1" >&2; exit "${2:-1}"; }
systemd_runs() { [[ -d /run/systemd/system ]]; }
enabled() { systemctl --quiet is-enabled "$1" 2>/dev/null; }
installed() { [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }
memory_mib() { awk -v field="${1:-MemTotal}:" '$1 == field { print int($2 / 1024) }' /proc/meminfo; }

# Root stays out of the folders that the service can write, where a link could point anywhere.
as_service() {
    setpriv --reuid "$ACCOUNT" --regid "$ACCOUNT" --init-groups --reset-env \
        env --chdir=/ CACHE_DIRECTORY="$CACHE" NUMBA_CACHE_DIR="$CACHE/numba" "$@"
}

as_listener() {
    if $desktop; then
        setpriv --reuid "$owner" --regid "$(id -g "$owner")" --init-groups --reset-env env --chdir=/ "$@"
    else
        as_service "$@"
    fi
}

read_options() {
    mqtt='' web='' web_host='' yamnet='' yamnet_file='' desktop='' broker='' action=install_earmark owner=${SUDO_USER:-root}
    for option; do
        case $option in
            --mqtt) mqtt=true ;;
            --mqtt=?*) mqtt=true broker=${option#*=} ;;
            --no-mqtt) mqtt=false ;;
            --web) web=true ;;
            --web=lan) web=true web_host=0.0.0.0 ;;
            --web=local) web=true web_host=127.0.0.1 ;;
            --no-web) web=false ;;
            --yamnet) yamnet=true ;;
            --yamnet=?*) yamnet=true yamnet_file=${option#*=} ;;
            --no-yamnet) yamnet=false ;;
            --desktop) desktop=true ;;
            --headless) desktop=false ;;
            --user=?*) owner=${option#*=} ;;
            --remove) action=remove_earmark ;;
            -h | --help) usage; exit ;;
            *) fail "unknown option $option. ./install.sh --help lists the options." 2 ;;
        esac
    done
    [[ $broker =~ ^[A-Za-z0-9._-]*(:[0-9]+)?$ && $broker != :* ]] ||
        fail "--mqtt takes a host name or address, with :PORT if need be, such as --mqtt=homeassistant.local." 2
    [[ -z $yamnet_file || -f $yamnet_file ]] || fail "there is no file $yamnet_file. Give --yamnet the full path of yamnet.tflite." 2
    id -- "$owner" &>/dev/null || fail "there is no account named $owner. Give an existing one with --user=NAME." 2
}

check_system() {
    # Not uname: 32-bit Raspberry Pi OS boots a 64-bit kernel.
    [[ $(getconf LONG_BIT) == 64 ]] ||
        fail "this system is 32-bit, and onnxruntime needs a 64-bit one.
Install Raspberry Pi OS (64-bit) with Raspberry Pi Imager; it runs on a Pi 3, 4, 5 or Zero 2 W."
    command -v apt-get >/dev/null ||
        fail "this installer needs apt. Elsewhere, install PortAudio and Python 3.11 or later, then: pip install $SOURCE"
    if command -v python3 >/dev/null && ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
        fail "earmark needs Python 3.11 or later. Install Raspberry Pi OS (64-bit) Bookworm or later."
    fi
}

# What the options leave open stays as it was installed.
settle_choices() {
    [[ $mqtt ]] || if enabled earmark-mqtt.service; then mqtt=true; else mqtt=false; fi
    [[ $web ]] || if enabled earmark-web.service; then web=true; else web=false; fi
    if [[ $desktop ]]; then
        :
    elif [[ -e $USER_UNIT ]]; then
        desktop=true
    elif [[ ! -e $UNITS/earmark.service && -x /usr/bin/pipewire && $(systemctl get-default) == graphical.target ]]; then
        desktop=true
    else
        desktop=false
    fi
    if $desktop && [[ $owner == root ]]; then
        fail "on a desktop earmark listens as the desktop's user. Name that account with --user=NAME, or use --headless." 2
    fi
}

install_packages() {
    local missing=() package
    # pipewire-alsa conflicts with PulseAudio, which brings its own ALSA plugin.
    if $desktop && ! installed pulseaudio; then PACKAGES+=(pipewire-alsa); fi
    for package in "${PACKAGES[@]}"; do
        installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "Installing ${missing[*]}"
    apt-get -qq update || true # one unreachable source need not matter
    DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-remove --no-install-recommends "${missing[@]}" ||
        fail "apt could not install what earmark needs (libportaudio2 is PortAudio), or not without removing a package.
Check the network, then see what it proposes: sudo apt install ${missing[*]}"
}

add_account() {
    id "$ACCOUNT" &>/dev/null ||
        useradd --system --user-group --no-create-home --home-dir /nonexistent --shell /usr/sbin/nologin "$ACCOUNT"
    usermod --append --groups audio "$ACCOUNT"
    if [[ $owner != root && " $(id -nG "$owner") " != *" $ACCOUNT "* ]]; then
        usermod --append --groups "$ACCOUNT" "$owner"
        joined=true
    fi
}

# Whatever either account makes here, the other can replace. The default ACL overrides the maker's umask.
make_data_folder() {
    install -d -o "$ACCOUNT" -g "$ACCOUNT" -m 2770 "$DATA"
    setfacl --default --set u::rwx,g::rwx,o::- "$DATA" ||
        echo "This file system has no ACLs: give the group write access to folders that you make in $DATA."
    as_service mkdir -p -m 2770 "$DATA/sounds" "$DATA/secrets"
}

# A Pi with 512 MB cannot hold the running release and the new one's demo.
make_room_for_demo() {
    systemd_runs && (($(memory_mib MemAvailable) < DEMO_MIB)) || return 0
    mapfile -t stopped < <(systemctl list-units --plain --no-legend --state=active 'earmark*.service' | cut -d ' ' -f 1)
    ((${#stopped[@]})) || return 0
    say "Memory is short, so earmark does not listen until the upgrade ends"
    systemctl stop "${stopped[@]}"
}

abandon_release() {
    rm -rf "$release"
    if ((${#stopped[@]})); then systemctl start "${stopped[@]}"; fi
}

# The release is built beside the running one, which it replaces only once the demo has passed.
build_release() {
    say "Installing earmark and its Python packages"
    mkdir -p "$PREFIX"
    release=$(mktemp -d "$PREFIX/release-XXXXXX")
    stopped=()
    trap abandon_release EXIT
    chmod 755 "$release"
    local extras=actions,plot
    if $mqtt; then extras+=,mqtt; fi
    if $web; then extras+=,web; fi
    # pip builds in the folder that it is given, and would leave root's files in the checkout.
    mkdir -p "$release/build/src" "$release/build/tmp"
    cp "$SOURCE"/{pyproject.toml,README.md,LICENSE} "$release/build"
    cp -RL "$SOURCE/src/earmark" "$release/build/src"
    python3 -m venv "$release"
    TMPDIR=$release/build/tmp "$release/bin/pip" install --no-cache-dir --prefer-binary "$release/build[$extras]" ||
        fail "pip failed, for the reason above. Check the network and the free space in $PREFIX, and run this again."
    rm -rf "$release/build"

    make_room_for_demo
    say "Compiling the kernels and running the demo, which takes a few minutes on a Pi"
    install -d -o "$ACCOUNT" -g "$ACCOUNT" -m 700 "$CACHE"
    as_service mkdir -p "$CACHE/numba"
    as_service touch "$CACHE/installing" # kernels older than this belong to other releases
    as_listener "$release/bin/earmark" demo || fail "the demo failed, for the reason above. Nothing was replaced."
}

# earmark listens without it, so nothing here fails the install.
fetch_yamnet() {
    if [[ $yamnet == false ]]; then touch "$NO_YAMNET"; elif [[ $yamnet ]]; then rm -f "$NO_YAMNET"; fi
    [[ ! -e $NO_YAMNET ]] || return 0
    if [[ -z $yamnet ]] && (($(memory_mib) < YAMNET_LEAST_MIB)); then
        say "Not fetching YAMNet, since this machine has only $(memory_mib) MiB of memory. --yamnet overrides this."
        return 0
    fi
    say "Installing YAMNet"
    local from=() copy=$release/yamnet.tflite
    if [[ $yamnet_file ]]; then
        install -m 644 "$yamnet_file" "$copy" # where the service's account can read it
        from=(--from "$copy")
    fi
    as_service https_proxy="${https_proxy:-${HTTPS_PROXY:-}}" "$release/bin/earmark" download -c "$DATA/config.yaml" "${from[@]}" ||
        echo "earmark will listen without YAMNet. To add it later: earmark download"
    rm -f "$copy"
}

set_in_config() { as_service "$release/bin/python" -m earmark.cli.first_config "$DATA/config.yaml" "$@"; }

configure() {
    if [[ ! -e $DATA/config.yaml ]]; then
        (umask 007 && as_service dd status=none conv=fsync of="$DATA/config.yaml" <"$SOURCE/config.yaml")
    fi
    # Only while the config is as shipped; and not on a desktop, where naming the card would take it from PipeWire.
    if ! $desktop && as_service cat "$DATA/config.yaml" | cmp --quiet - "$SOURCE/config.yaml"; then
        set_in_config microphone || true # it has said why, and `earmark doctor` will again
    fi
    [[ -z $broker ]] || set_in_config broker "$broker"
    [[ -z $web_host ]] || set_in_config page "$web_host"
}

switch_to_release() {
    ln -sfn "$release" "$PREFIX/current"
    trap - EXIT
    install -m 755 /dev/stdin "$COMMAND" <<END
#!/bin/sh
# In earmark's checkout, ./config.yaml is only the template, and must not hide the service's.
if [ -e install.sh ] && [ -d src/earmark ]; then export EARMARK_CONFIG="\${EARMARK_CONFIG:-$DATA/config.yaml}"; fi
exec $PREFIX/current/bin/earmark "\$@"
END
    sync -f "$PREFIX"
}

remove_other_releases() {
    find "$PREFIX" -maxdepth 1 -name 'release-*' ! -path "$release" -exec rm -rf {} +
    as_service find "$CACHE/numba" -type f ! -newer "$CACHE/installing" -delete
    as_service find "$CACHE/numba" -mindepth 1 -type d -empty -delete
    as_service rm "$CACHE/installing"
}

remove_unit() {
    [[ -e $UNITS/$1 ]] || return 0
    if systemd_runs; then systemctl stop "$1"; fi
    systemctl --quiet disable "$1"
    rm "$UNITS/$1"
}

place_unit() {
    if $2; then
        install -m 644 "$SOURCE/systemd/$1" "$UNITS"
        systemctl --quiet enable "$1"
        units+=("$1")
    else
        remove_unit "$1"
    fi
}

desktop_user() { sed -n 's/^ConditionUser=//p' "$USER_UNIT.d/user.conf"; }
desktop_systemctl() { systemctl --user --machine="$(desktop_user)@" "$@"; }

remove_user_unit() {
    [[ -e $USER_UNIT ]] || return 0
    desktop_systemctl stop earmark.service 2>/dev/null || true # the user has no session
    systemctl --quiet --global disable earmark.service
    rm -r "$USER_UNIT" "$USER_UNIT.d"
}

place_user_unit() {
    install -D -m 644 "$SOURCE/systemd/user/earmark.service" "$USER_UNIT"
    printf '[Unit]\nConditionUser=%s\n' "$owner" | install -D -m 644 /dev/stdin "$USER_UNIT.d/user.conf"
    systemctl --quiet --global enable earmark.service
    # What `loginctl enable-linger` writes: the user's services start at boot, with nobody logged in.
    install -D -m 644 /dev/null "/var/lib/systemd/linger/$owner"
}

# A session keeps the groups that it had at login.
desktop_has_group() {
    systemd-run --quiet --wait --collect --user --machine="$owner@" test -w "$DATA" 2>/dev/null
}

start_services() {
    say "Setting up the services"
    units=()
    install -D -m 644 "$SOURCE/systemd/tmpfiles.conf" "$TMPFILES"
    if $desktop; then
        remove_unit earmark.service
        place_user_unit
    else
        remove_user_unit
        place_unit earmark.service true
    fi
    place_unit earmark-actions.service true
    place_unit earmark-mqtt.service "$mqtt"
    place_unit earmark-web.service "$web"

    running=false
    systemd_runs || return 0
    systemd-tmpfiles --create "$TMPFILES"
    systemctl daemon-reload
    systemctl restart "${units[@]}" || fail "earmark is installed but did not start. See why: journalctl -u 'earmark*' -n 20"
    if $desktop; then
        desktop_has_group || return 0
        desktop_systemctl daemon-reload
        desktop_systemctl restart earmark.service ||
            fail "earmark is installed but did not start. See why: journalctl --user-unit earmark -n 20"
    fi
    running=true
}

print_next_steps() {
    say "earmark is installed. Its config and recordings are in $DATA."
    if ! $running; then
        echo "Reboot to start it. Then:"
    elif $joined; then
        echo "Log out and in again, so that $owner is in the group $ACCOUNT. Then:"
    fi
    echo "  earmark doctor                   checks the microphone"
    echo "  earmark record event doorbell    teaches a sound"
    echo "  earmark listen                   prints what it hears"
    if $web; then echo "  earmark web --link               prints the link to the page"; fi
    if $mqtt; then echo "  journalctl -u earmark-mqtt       says whether the broker was reached"; fi
    if [[ $web_host == 0.0.0.0 ]]; then
        say "Open the page on a phone. Whoever has this link can hear the microphone."
        as_service "$COMMAND" web --qr
    fi
}

install_earmark() {
    joined=false
    settle_choices
    install_packages
    add_account
    make_data_folder
    build_release
    configure
    fetch_yamnet
    switch_to_release
    start_services
    remove_other_releases
    print_next_steps
}

remove_earmark() {
    remove_user_unit
    for unit in earmark{-web,-mqtt,-actions,}.service; do remove_unit "$unit"; done
    if systemd_runs; then systemctl daemon-reload; fi
    rm -rf "$PREFIX" "$CACHE" "$ACTIONS_STATE" "$COMMAND" "$TMPFILES" /run/earmark
    echo "earmark is removed. Your config and recordings are still in $DATA. To delete them too:"
    echo "  sudo rm -r $DATA && sudo userdel $ACCOUNT && sudo groupdel $ACCOUNT"
}

main() {
    read_options "$@"
    [[ $action == remove_earmark ]] || check_system
    ((EUID == 0)) || fail "this changes the system, so it needs root: sudo $0 $*" 2
    umask 022
    exec {lock}>/run/earmark-install.lock
    flock --nonblock "$lock" || fail "another install.sh is running. Wait for it to finish."
    "$action"
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then main "$@"; fi

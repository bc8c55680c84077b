"""A camera on loopback, made of GStreamer's RTSP server. It runs under the system's Python, which has the bindings.

Usage: rtsp_camera.py PORT USER PASSWORD LAUNCH_LINE [CERTIFICATE KEY]. It prints the port once it listens.
"""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtsp", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import Gio, GLib, Gst, GstRtsp, GstRtspServer  # noqa: E402

port, user, password, launch_line, *tls_files = sys.argv[1:]
Gst.init(None)

token = GstRtspServer.RTSPToken()
token.set_string("media.factory.role", "viewer")
auth = GstRtspServer.RTSPAuth()
auth.set_supported_methods(GstRtsp.RTSPAuthMethod.DIGEST)
auth.add_digest(user, password, token)
if tls_files:
    auth.set_tls_certificate(Gio.TlsCertificate.new_from_files(*tls_files))

permissions = GstRtspServer.RTSPPermissions()
permissions.add_permission_for_role("viewer", "media.factory.access", True)
permissions.add_permission_for_role("viewer", "media.factory.construct", True)
factory = GstRtspServer.RTSPMediaFactory()
factory.set_launch(launch_line)
factory.set_permissions(permissions)


def on_client(_, client):
    """Like some real cameras, it answers a client that leaves out a track, and then sends it nothing."""
    setups = []

    def on_play(_, context):
        if len(setups) < launch_line.count("name=pay"):
            sound = context.media.get_element().get_by_name("pay1").get_static_pad("src")
            sound.add_probe(Gst.PadProbeType.BUFFER | Gst.PadProbeType.BUFFER_LIST, lambda *_: Gst.PadProbeReturn.DROP)

    client.connect("setup-request", lambda *_: setups.append(1))
    client.connect("play-request", on_play)


server = GstRtspServer.RTSPServer(address="127.0.0.1", service=port)
server.connect("client-connected", on_client)
server.set_auth(auth)
server.get_mount_points().add_factory("/stream", factory)
server.attach(None)
print(server.get_bound_port(), flush=True)
GLib.MainLoop().run()

"""Real RTSP and HTTP servers on loopback that send a recording, behind a login."""

import base64
import ssl
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from rigs import needs
from rigs.loopback import free_port

PASSWORD = "hunter2/@#é"
VIDEO = "videotestsrc is-live=true ! video/x-raw,format=I420,width=64,height=48,framerate=2/1 ! jpegenc ! rtpjpegpay"
DECODER = "wavparse ! audioconvert ! audioresample"
ENCODERS = {
    "AAC": "aacparse ! rtpmp4gpay",  # GStreamer's AAC encoders are in large packages
    "G.711": f"{DECODER} ! audio/x-raw,rate=8000 ! alawenc ! rtppcmapay",
    "L16": f"{DECODER} ! audio/x-raw,rate=48000 ! rtpL16pay",
    "Opus": f"{DECODER} ! audio/x-raw,rate=48000,channels=2 ! opusenc ! rtpopuspay",
}


class RtspCamera:
    """Each connection gets video, and the WAV file from its start in real time. For "AAC" the file is ADTS.

    It sends nothing to a client that asks for the sound alone.
    """

    def __init__(self, wav, codec="G.711", tls_files=(), has_video=True):
        needs.file("/usr/lib/*/girepository-1.0/GstRtspServer-1.0.typelib", apt="gir1.2-gst-rtsp-server-1.0")
        needs.file("/usr/lib/python3/dist-packages/gi", apt="python3-gi")
        needs.file("/usr/lib/*/gstreamer-1.0/libgstrtp.so", apt="gstreamer1.0-plugins-good")
        if tls_files:
            needs.file("/usr/lib/*/gio/modules/libgiognutls.so", apt="glib-networking")
        tracks = [VIDEO] * has_video + [f'filesrc location="{wav}" ! {ENCODERS[codec]}'] * bool(wav)
        launch_line = " ".join(f"{track} name=pay{n}" for n, track in enumerate(tracks))
        self.port = free_port()
        self.url = f"{'rtsps' if tls_files else 'rtsp'}://admin:{PASSWORD}@localhost:{self.port}/stream"
        self._arguments = [str(self.port), "admin", PASSWORD, f"( {launch_line} )", *tls_files]
        self.start()

    def start(self):
        command = ["/usr/bin/python3", Path(__file__).with_name("rtsp_camera.py"), *self._arguments]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        assert int(self.process.stdout.readline()) == self.port

    def close(self):
        self.process.kill()
        self.process.communicate()


class HttpCamera:
    """Each connection gets the bytes at once, with no length, and is then held open until `close`."""

    def __init__(self, body, tls_files=()):
        self.logins, self._closed = [], threading.Event()
        camera, login = self, "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode()

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                camera.logins.append(given := self.headers["Authorization"])
                self.send_response(200 if given == login else 401)
                self.send_header("WWW-Authenticate", 'Basic realm="camera"')
                self.end_headers()
                if given == login:
                    with suppress(OSError):
                        self.wfile.write(body)
                    camera._closed.wait()

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls_files:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls_files)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"{'https' if tls_files else 'http'}://admin:{PASSWORD}@localhost:{self.port}/audio?token=hunter2"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

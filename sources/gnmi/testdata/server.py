"""A gNMI server on gRPC's C core, for the tests. What it sends depends on the name of the subscribed path.

Its one argument is JSON: address, descriptors (a FileDescriptorSet with gnmi.proto),
options (gRPC's channel arguments), gzip, and pair (a PEM file with a certificate and its key).
"""

import collections
import json
import signal
import sys
import time
from concurrent import futures

import grpc
from google.protobuf import descriptor_pb2, message_factory

settings = json.loads(sys.argv[1])
with open(settings["descriptors"], "rb") as file:
    messages = message_factory.GetMessages(descriptor_pb2.FileDescriptorSet.FromString(file.read()).file)
Request, Response = messages["gnmi.SubscribeRequest"], messages["gnmi.SubscribeResponse"]
POLL = 2
calls = collections.Counter()


def sample(name):
    """The value is the number of calls that have asked for the path."""
    response = Response()
    response.update.timestamp = time.time_ns()
    update = response.update.update.add()
    update.path.elem.add(name=name)
    padding = {"large": 8 << 20, "huge": 33 << 20}.get(name, 0)
    update.val.json_ietf_val = b" " * padding + str(calls[name]).encode()
    return response


def subscribe(requests, context):
    asked = next(requests).subscribe
    names = [subscription.path.elem[0].name for subscription in asked.subscription]
    if "lacked" in names:
        context.abort(grpc.StatusCode.NOT_FOUND, "100% of “lacked” is missing")
    calls.update(names)
    yield from map(sample, names)
    yield Response(sync_response=True)
    if "fails" in names:
        context.abort(grpc.StatusCode.FAILED_PRECONDITION, "the sensor broke")
    if asked.mode == POLL:
        for request in requests:
            if not request.HasField("poll"):
                context.abort(grpc.StatusCode.INVALID_ARGUMENT, "not a poll")
            yield from map(sample, names)
            yield Response(sync_response=True)
        return
    while context.is_active():
        time.sleep(asked.subscription[0].sample_interval / 1e9)
        yield from map(sample, names)


def capabilities(_request, _context):
    return messages["gnmi.CapabilityResponse"](supported_models=[{"name": "grpcio"}], supported_encodings=["JSON_IETF"])


def serialize(message):
    return message.SerializeToString()


service = grpc.method_handlers_generic_handler("gnmi.gNMI", {
    "Capabilities": grpc.unary_unary_rpc_method_handler(capabilities, response_serializer=serialize),
    "Subscribe": grpc.stream_stream_rpc_method_handler(subscribe, Request.FromString, serialize),
})
server = grpc.server(
    futures.ThreadPoolExecutor(16), [service], options=list((settings["options"] or {}).items()),
    compression=grpc.Compression.Gzip if settings["gzip"] else None)
if settings["pair"]:
    with open(settings["pair"], "rb") as file:
        pair = file.read()
    server.add_secure_port(settings["address"], grpc.ssl_server_credentials([(pair, pair)]))
else:
    server.add_insecure_port(settings["address"])
signal.signal(signal.SIGTERM, lambda *_: server.stop(grace=6))
server.start()
print("ready", flush=True)
server.wait_for_termination()

"""An operator that keeps a ConfigMap for each Greeting. It knows nothing of racelab.

Its argument is a file with the text, in which {} stands for the name.
With BUG=crash it records the work in the status first, and then trusts that record.
"""

import logging
import os
import pathlib
import queue
import sys
import threading
import time

from kubernetes import client, config, watch
from kubernetes.client.rest import ApiException

GROUP, VERSION, PLURAL = "demo.racelab.example", "v1", "greetings"
TRUSTS_STATUS = os.environ.get("BUG") == "crash"
TEMPLATE = pathlib.Path(sys.argv[1]).read_text()


def or_none(read, *args):
    try:
        return read(*args)
    except ApiException as error:
        if error.status != 404:
            raise
        return None


def follow(work, list_objects, *args):
    """Queues each object that exists or changes. A new watch starts with all that exist."""
    while True:
        try:
            for event in watch.Watch().stream(list_objects, *args):
                metadata = event["raw_object"]["metadata"]
                work.put((metadata["namespace"], metadata["name"]))
        except Exception:
            logging.exception("the watch broke")
        time.sleep(0.2)


def reconcile(core, custom, namespace, name):
    where = (GROUP, VERSION, namespace, PLURAL, name)
    greeting = or_none(custom.get_namespaced_custom_object, *where)
    if greeting is None or "deletionTimestamp" in greeting["metadata"]:
        return  # The garbage collector removes the ConfigMap.
    status = {"observedGeneration": greeting["metadata"]["generation"]}
    if TRUSTS_STATUS:
        if greeting.get("status") != status:
            custom.patch_namespaced_custom_object_status(*where, {"status": status})
            write_config_map(core, greeting)
        return
    write_config_map(core, greeting)
    if greeting.get("status") != status:
        custom.patch_namespaced_custom_object_status(*where, {"status": status})


def write_config_map(core, greeting):
    namespace, name, uid = (greeting["metadata"][key] for key in ("namespace", "name", "uid"))
    owner = client.V1OwnerReference(api_version=f"{GROUP}/{VERSION}", kind="Greeting", name=name, uid=uid, controller=True)
    data = {"text": TEMPLATE.format(greeting["spec"]["to"])}
    found = or_none(core.read_namespaced_config_map, name, namespace)
    if found is None:
        metadata = client.V1ObjectMeta(name=name, owner_references=[owner])
        core.create_namespaced_config_map(namespace, client.V1ConfigMap(metadata=metadata, data=data))
    elif found.data != data or found.metadata.owner_references != [owner]:
        found.data, found.metadata.owner_references = data, [owner]
        core.replace_namespaced_config_map(name, namespace, found)


def main():
    if "KUBECONFIG" in os.environ:
        config.load_kube_config()
    else:
        config.load_incluster_config()
    core, custom, work = client.CoreV1Api(), client.CustomObjectsApi(), queue.Queue()
    for source in (custom.list_cluster_custom_object, GROUP, VERSION, PLURAL), (core.list_config_map_for_all_namespaces,):
        threading.Thread(target=follow, args=(work, *source), daemon=True).start()
    while True:
        key = work.get()
        try:
            reconcile(core, custom, *key)
        except Exception:
            logging.exception("%s/%s will be tried again", *key)
            threading.Timer(0.2, work.put, [key]).start()


if __name__ == "__main__":
    main()

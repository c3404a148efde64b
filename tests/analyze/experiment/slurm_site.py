"""A real Slurm site on loopback: two clusters of one node each, which share their accounting."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from made import write
from sweep_job import wait_for

SHARED = """
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
AuthInfo=socket={folder}/munge.socket
MessageTimeout=3
"""
ACCOUNTING = """
DbdHost=localhost
DbdAddr=127.0.0.1
DbdPort={accounting_port}
PidFile={folder}/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StoragePort={database_port}
"""
CLUSTER = """
ClusterName={name}
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmdUser={user}
StateSaveLocation={folder}/{name}/state
SlurmdSpoolDir={folder}/{name}/spool
SlurmctldPidFile={folder}/{name}/slurmctld.pid
SlurmdPidFile={folder}/{name}/slurmd.pid
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort={accounting_port}
AccountingStoragePass={folder}/munge.socket
AccountingStorageEnforce=limits
ProctrackType=proctrack/pgid
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
ReturnToService=2
NodeName={node} NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=usual Nodes={node} Default=YES PriorityTier=1
PartitionName=urgent Nodes={node} PriorityTier=2 PreemptMode=OFF
"""
NODES = {"near": "rack1", "far": "rack2"}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def create_database(directory, options):
    """slurmdbd needs MariaDB's system tables, for its stored procedures."""
    directory.mkdir()
    tables = next(Path("/usr/share").glob("m*/m*_system_tables.sql")).read_text()
    script = f"CREATE DATABASE mysql;\nUSE mysql;\n{tables}"
    command = ["/usr/sbin/mariadbd", *options, "--bootstrap"]
    subprocess.run(command, input=script, text=True, check=True)


@contextlib.contextmanager
def running_site(patch):
    """Points SLURM_CONF at the cluster `near`, and yields the process of its controller."""
    with contextlib.ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix="slurm-"))
        stack.callback(shutil.rmtree, folder)
        folder.chmod(0o755)

        def start(*command):
            daemon = subprocess.Popen(command, cwd=folder)
            stack.callback(daemon.wait, 30)
            stack.callback(daemon.terminate)
            return daemon

        user, database, accounting = getpass.getuser(), free_port(), free_port()
        values = {
            "user": user,
            "folder": folder,
            "database_port": database,
            "accounting_port": accounting,
        }
        for name, node in NODES.items():
            (folder / name).mkdir()
            ports = free_port(), free_port()
            text = (SHARED + CLUSTER).format(name=name, node=node, ports=ports, **values)
            write(folder / name / "slurm.conf", text)
        write(folder / "near/slurmdbd.conf", (SHARED + ACCOUNTING).format(**values)).chmod(0o600)
        patch.setenv("SLURM_CONF", str(folder / "near/slurm.conf"))

        write(folder / "munge.key", os.urandom(128)).chmod(0o600)
        munge = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "log", "seed")]
        start("/usr/sbin/munged", "-F", "--force", f"--socket={folder}/munge.socket", *munge)
        storage = ["--no-defaults", f"--user={user}", f"--datadir={folder}/database"]
        storage += ["--innodb-log-file-size=8M"]
        create_database(folder / "database", storage)
        address = ["--bind-address=127.0.0.1", f"--port={database}", f"--socket={folder}/db.socket"]
        start("/usr/sbin/mariadbd", *storage, *address, "--skip-grant-tables")
        wait_for(lambda: (folder / "munge.socket").exists() and is_listening(database))
        start("/usr/sbin/slurmdbd", "-D")
        wait_for(lambda: is_listening(accounting))
        for words in ("cluster near", "cluster far", "account lab", f"user {user} account=lab"):
            slurm("sacctmgr", "--immediate", "add", *words.split())
        slurm("sacctmgr", "--immediate", "modify", "user", user, "set", "DefaultAccount=lab")

        controllers = {}
        for name, node in NODES.items():
            configuration = f"SLURM_CONF={folder}/{name}/slurm.conf"
            controllers[name] = start("env", configuration, "/usr/sbin/slurmctld", "-D")
            start("env", configuration, "/usr/sbin/slurmd", "-D", "-N", node)
        for name in NODES:
            state = ["sinfo", "-M", name, "-h", "-p", "usual", "-o", "%T"]
            wait_for(lambda state=state: slurm(*state).endswith("idle"))
            stack.callback(slurm, "scancel", "-M", name, "--me")
        yield controllers["near"]

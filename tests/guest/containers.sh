# shellcheck shell=bash
# Containers under runc. Each has an overlay for its root, a volume at /data, and busybox.

is_recorded() {
	blktape-analyze top --by file ours | grep -q "$1:/data/warm"
}

# run_container NAME CGROUP FULL_NAME COMMAND. The command waits until the recorder knows the container.
run_container() {
	local bundle=$TMPDIR/bundle-$1 runtime
	local warm_up='until [ -e /data/go ]; do dd if=/dev/zero of=/data/warm count=1 conv=fsync; sleep 1; done'
	mkdir -p "$bundle" "/mnt/$1/"{upper,work,root,volume}
	mount -t overlay none -o "lowerdir=/mnt/image,upperdir=/mnt/$1/upper,workdir=/mnt/$1/work" "/mnt/$1/root"
	cat >"$bundle/config.json" <<-END
		{"ociVersion": "1.0.2", "root": {"path": "/mnt/$1/root"},
		 "process": {"cwd": "/", "env": ["PATH=/"], "args": ["/busybox", "sh", "-c", "$warm_up; $4"]},
		 "mounts": [{"destination": "/proc", "type": "proc", "source": "proc"},
		            {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"},
		            {"destination": "/data", "source": "/mnt/$1/volume", "options": ["bind"]}],
		 "linux": {"cgroupsPath": "$2", "namespaces": [{"type": "pid"}, {"type": "mount"}]}}
	END
	runc run --bundle "$bundle" "$1" </dev/null &
	runtime=$!
	wait_for is_recorded "$3"
	touch "/mnt/$1/volume/go"
	wait $runtime
	umount "/mnt/$1/root"
}

# One is known by runc's own state, and the others by files such as Docker and containerd leave.
scenario_containers() {
	local docker pod write='dd if=/dev/zero bs=64k conv=fsync'
	docker=$(printf 'd%.0s' {1..64})
	pod=$(printf 'a%.0s' {1..64})
	modprobe overlay
	mount_fresh "$NVME"
	mkdir /mnt/image
	cp "$(command -v busybox)" /mnt/image
	mount -t tmpfs none /var/lib
	mkdir -p "/var/lib/docker/containers/$docker" "/run/containerd/io.containerd.runtime.v2.task/k8s.io/$pod"
	echo '{"Name": "/web"}' >"/var/lib/docker/containers/$docker/config.v2.json"
	echo '{"annotations": {"io.kubernetes.cri.sandbox-namespace": "shop", "io.kubernetes.cri.sandbox-name": "db-0",
		"io.kubernetes.cri.container-name": "postgres"}}' >"/run/containerd/io.containerd.runtime.v2.task/k8s.io/$pod/config.json"
	sync
	start_recorder ours -d /mnt
	run_container backup /backup backup "$write count=48 of=/data/db"
	run_container second "/docker/$docker" web "$write count=32 of=/data/db"
	run_container third "/kubepods/$pod" shop/db-0/postgres "$write count=16 of=/log"
	stop_recorder
	umount /var/lib /mnt
	rmdir /sys/fs/cgroup/{docker,kubepods}
	disable_controllers
}

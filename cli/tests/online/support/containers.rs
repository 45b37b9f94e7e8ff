//! A Debian base image in a registry on loopback, an engine to build on it, and containers of the pushed images.

use std::fs::{self, File};
use std::net::TcpStream;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{Background, World, cache, checkout, eventually, free_port, tool};

/// What buildah runs, itself included.
pub const BUILDAH: [&str; 3] = ["buildah", "newuidmap", "newgidmap"];

pub struct Registry {
    pub host: String,
    /// Debian's minimal system, in Docker's own format, as many public bases are.
    pub base_image: String,
    _process: Background,
}

/// The image that worker/Dockerfile starts from by default.
pub fn read_default_base() -> String {
    let dockerfile = fs::read_to_string(checkout().join("worker/Dockerfile")).unwrap();
    dockerfile.lines().find_map(|line| line.strip_prefix("ARG BASE=")).unwrap().to_owned()
}

/// Returns an OCI layout's image, as skopeo names it. Like the `-slim` tag of the Dockerfile's Debian release, it is
/// the variant minbase without documentation. It is made once for all tests.
pub fn build_debian_base() -> String {
    let suite = read_default_base().rsplit(':').next().unwrap().trim_end_matches("-slim").to_owned();
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("debian-{suite}"));
    let lock = File::create(directory.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    if !directory.exists() {
        let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let [archive, layout] = ["base.tar", "layout"].map(|name| scratch.path().join(name).display().to_string());
        let exclusions = ["doc", "locale", "man"].map(|name| format!("--dpkgopt=path-exclude=/usr/share/{name}/*"));
        let mut arguments = vec!["--quiet", "--variant=minbase"];
        arguments.extend(exclusions.iter().map(String::as_str).chain([suite.as_str(), archive.as_str()]));
        tool("mmdebstrap", &arguments);
        tool("umoci", &["init", "--layout", &layout]);
        tool("umoci", &["new", "--image", &format!("{layout}:base")]);
        tool("umoci", &["raw", "add-layer", "--image", &format!("{layout}:base"), &archive]);
        fs::rename(layout, &directory).unwrap();
    }
    format!("oci:{}:base", directory.display())
}

impl Registry {
    pub fn start(world: &World) -> Self {
        let host = format!("127.0.0.1:{}", free_port());
        let storage = json!({ "filesystem": { "rootdirectory": world.path("registry") } });
        let config = json!({ "version": "0.1", "storage": storage, "http": { "addr": host, "relativeurls": true } });
        world.write("registry.yml", &config.to_string());
        let mut server = Command::new("docker-registry");
        server.args(["serve", &world.path_text("registry.yml")]).stdout(Stdio::null()).stderr(Stdio::null());
        let process = Background(server.spawn().expect("scripts/test installs docker-registry"));
        eventually("the registry", || TcpStream::connect(&host).ok());
        let registry = Self { base_image: format!("{host}/base:latest"), host, _process: process };
        registry.push_base("v2s2");
        registry
    }

    /// Returns the digest of the manifest, which differs by `format`.
    pub fn push_base(&self, format: &str) -> String {
        let digest_file = tempfile::NamedTempFile::new().unwrap();
        let options = ["copy", "--insecure-policy", "--dest-tls-verify=false", "--format", format, "--digestfile"];
        let (source, destination) = (build_debian_base(), format!("docker://{}", self.base_image));
        tool("skopeo", &[&options[..], &[digest_file.path().to_str().unwrap(), &source, &destination]].concat());
        fs::read_to_string(digest_file.path()).unwrap()
    }

    /// Lets `command` build with buildah, which gets the Dockerfile's default base from this registry.
    pub fn configure_buildah(&self, world: &World, command: &mut Command) {
        let (host, default_base) = (&self.host, read_default_base());
        let default_repository = default_base.rsplit_once(':').unwrap().0;
        let registries = format!(
            "[[registry]]\nlocation = \"{host}\"\ninsecure = true\n\n\
             [[registry]]\nprefix = \"{default_repository}\"\nlocation = \"{host}/base\"\ninsecure = true\n"
        );
        world.write("registries.conf", &registries);
        let root = world.path_text("containers");
        world
            .write("storage.conf", &format!("[storage]\ndriver = \"vfs\"\ngraphroot = {root:?}\nrunroot = {root:?}\n"));
        command.env("CONTAINERS_REGISTRIES_CONF", world.path("registries.conf"));
        command.env("CONTAINERS_STORAGE_CONF", world.path("storage.conf")).env("BUILDAH_ISOLATION", "chroot");
    }
}

impl World {
    /// With a cache that holds only the compiled programs, and a PATH that holds only `programs`.
    pub fn command_on_machine(&self, machine: &str, arguments: &[&str], programs: &[&str]) -> Command {
        let (own_cache, path) = (self.path(&format!("{machine}/cache")), self.path(&format!("{machine}/bin")));
        if !own_cache.exists() {
            [&own_cache, &path].into_iter().for_each(|directory| fs::create_dir_all(directory).unwrap());
            symlink(cache().join("built"), own_cache.join("built")).unwrap();
            programs.iter().for_each(|name| symlink(tool("which", &[name]).trim(), path.join(name)).unwrap());
        }
        let mut command = self.command(arguments);
        command.env("CHATTICUS_CACHE_DIR", own_cache).env("PATH", path);
        command
    }

    /// Pulls `uri` from the emulator's ECR, and returns the command that runs its entry point. Of this machine's
    /// files, the container sees none.
    pub fn create_container(&self, uri: &str, variables: &[(&str, &str)]) -> Command {
        let name = &format!("container-{}", rand::random::<u32>());
        let source = format!("{}/{}", self.emulator.replace("http://", "docker://"), uri.split_once('/').unwrap().1);
        let image = format!("{}:{name}", self.path_text("pulled"));
        tool("skopeo", &["copy", "--insecure-policy", "--src-tls-verify=false", &source, &format!("oci:{image}")]);
        tool("umoci", &["unpack", "--image", &image, &self.path_text(name)]);
        let runtime: Value = serde_json::from_str(&self.read(&format!("{name}/config.json"))).unwrap();
        let mut command = Command::new("bwrap");
        command.args(["--die-with-parent", "--unshare-pid", "--bind", &self.path_text(&format!("{name}/rootfs")), "/"]);
        command.args(["--proc", "/proc", "--dev", "/dev", "--chmod", "755", "/", "--clearenv"]);
        let of_image =
            runtime["process"]["env"].as_array().unwrap().iter().filter_map(|it| it.as_str()?.split_once('='));
        command.args(of_image.chain(variables.iter().copied()).flat_map(|(name, value)| ["--setenv", name, value]));
        command.args(runtime["process"]["args"].as_array().unwrap().iter().map(|argument| argument.as_str().unwrap()));
        command
    }

    pub fn list_running_tasks(&self) -> Vec<Value> {
        self.tasks().into_iter().filter(|task| task["desiredStatus"] == "RUNNING").collect()
    }

    /// Does what ECS would for the RunTask that the emulator has recorded. The task's log is computer.log.
    pub fn start_recorded_task(&self) -> Background {
        let task = eventually("a task", || self.list_running_tasks().pop());
        let request = json!({ "taskDefinition": task["taskDefinitionArn"] });
        let definition = self.call("ecs", "AmazonEC2ContainerServiceV20141113.DescribeTaskDefinition", request);
        let container = &definition["taskDefinition"]["containerDefinitions"][0];
        let overrides = &task["overrides"]["containerOverrides"][0];
        let entries = [container, overrides].into_iter().flat_map(|part| part["environment"].as_array().unwrap());
        let mut variables =
            Vec::from_iter(entries.map(|entry| (entry["name"].as_str().unwrap(), entry["value"].as_str().unwrap())));
        variables.push(("AWS_ENDPOINT_URL", &self.emulator));
        let mut command = self.create_container(container["image"].as_str().unwrap(), &variables);
        Background(command.stderr(File::create(self.path("computer.log")).unwrap()).spawn().unwrap())
    }
}

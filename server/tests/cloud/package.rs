//! The Debian packages, under the real dpkg. All of it happens in a scratch root, and as a pretended root.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use roost_testkit::Sandbox;

use crate::support::*;

const PACKAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/package");
/// The packing script asks a binary only for its version and its completions.
const STAND_IN: &str = "#include <stdio.h>\nint main(void) { return puts(VERSION) < 0; }\n";

struct System(Sandbox);

impl System {
    fn new() -> Self {
        let sandbox = Sandbox::new(ROOST);
        for (name, text) in [
            ("root/etc/passwd", "root:x:0:0::/root:/bin/sh\n"),
            ("root/etc/group", "root:x:0:\n"),
            ("root/var/lib/dpkg/status", ""),
            ("stand-in.c", STAND_IN),
            ("owners", ""),
        ] {
            sandbox.write(name, text);
        }
        Self(sandbox)
    }

    /// Runs a command under fakeroot, which remembers owners from one command to the next.
    fn run(&self, words: &[&str]) -> String {
        let path = format!("{}:/usr/sbin:/sbin", std::env::var("PATH").unwrap());
        let mut command = Command::new("fakeroot");
        command.args(["-i", "owners", "-s", "owners", "--"]).args(words);
        let output = command.current_dir(self.0.path("")).env("PATH", path).output().unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "{words:?} failed: {said}");
        said
    }

    /// `version` is what the program says to `--version`.
    fn build(&self, version: &str) -> String {
        self.run(&["cc", &format!("-DVERSION=\"{version}\""), "stand-in.c", "-o", "stand-in"]);
        let built = self.run(&[PACKAGE, "stand-in", "packages"]);
        built.lines().find(|line| line.ends_with(".deb")).unwrap().to_owned()
    }

    fn dpkg(&self, action: &str, subject: &str) -> String {
        let root = format!("--root={}", self.path("").display());
        let force = "--force-script-chrootless,depends";
        self.run(&["dpkg", &root, force, "--log=dpkg.log", action, subject])
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path("root").join(name)
    }

    /// A settings file's mode and group.
    fn access(&self, name: &str) -> String {
        let stat = self.run(&["stat", "--format=%a %g", &format!("root/etc/roost/{name}")]);
        let (mode, id) = stat.trim().split_once(' ').unwrap();
        let groups = self.0.read("root/etc/group");
        let group = groups.lines().find(|line| line.split(':').nth(2) == Some(id));
        format!("{mode} {}", group.map_or(id, |line| line.split(':').next().unwrap()))
    }
}

#[test]
fn it_installs_upgrades_removes_and_purges() {
    let system = System::new();
    let (old, new) = (system.build("roost 1.0"), system.build("roost 2.0"));

    system.dpkg("--install", &old);
    assert_has(&system.0.read("root/etc/passwd"), "/var/lib/roost-agent:/usr/sbin/nologin");
    let access = ["server.toml", "database-url", "agent.toml"].map(|name| system.access(name));
    assert_eq!(access, ["640 roost", "640 roost", "640 roost-agent"]);

    // An administrator deletes one file, edits another, gives the third to a group, and runs both services.
    fs::remove_file(system.path("etc/roost/server.toml")).unwrap();
    system.0.write("root/etc/roost/agent.toml", "edited");
    system.run(&["chgrp", "4242", "root/etc/roost/database-url"]);
    let enabled = "etc/systemd/system/multi-user.target.wants/roost-agent.service";
    let (identity, database) = ("var/lib/roost-agent/identity.json", "var/lib/roost/roost.db");
    for name in [enabled, identity, database] {
        system.0.write(&format!("root/{name}"), "kept");
    }

    for (action, subject) in [("--install", &*new), ("--remove", "roost"), ("--install", &new)] {
        system.dpkg(action, subject);
        assert_eq!(system.path("usr/bin/roost").exists(), action == "--install");
        assert!(!system.path("etc/roost/server.toml").exists());
        assert_eq!(system.0.read("root/etc/roost/agent.toml"), "edited");
        assert_eq!(system.access("database-url"), "640 4242");
        assert!([enabled, identity, database].iter().all(|name| system.path(name).exists()));
    }

    assert_has(&system.dpkg("--purge", "roost"), "/var/lib/roost is kept");
    let left = ["etc/roost", "usr/bin/roost", "var/lib/roost-agent", enabled, database];
    assert_eq!(left.map(|name| system.path(name).exists()), [false, false, false, false, true]);

    system.dpkg("--install", &new);
    assert_eq!(system.access("server.toml"), "640 roost");
}

#[test]
fn the_agent_s_package_takes_a_host_over_with_its_settings_and_identity() {
    let system = System::new();
    let (whole, agent) = (system.build("roost 1.0"), system.build("roost-agent 1.0"));
    let unit = || system.0.read("root/lib/systemd/system/roost-agent.service");
    system.dpkg("--install", &whole);
    assert_has(&unit(), "ExecStart=/usr/bin/roost agent --name");
    let kept = [
        "etc/roost/agent.toml",
        "etc/systemd/system/multi-user.target.wants/roost-agent.service",
        "var/lib/roost-agent/identity.json",
    ];
    kept.iter().for_each(|name| system.0.write(&format!("root/{name}"), "kept"));

    for (action, subject) in [("--install", &*agent), ("--install", &whole), ("--purge", "roost")] {
        system.dpkg(action, subject);
        assert_has(&unit(), "ExecStart=/usr/bin/roost-agent --name");
        assert_eq!(
            kept.map(|name| system.0.read(&format!("root/{name}"))),
            ["kept"; 3],
            "{action}"
        );
    }

    system.dpkg("--purge", "roost-agent");
    assert_eq!(kept.map(|name| system.path(name).exists()), [false; 3]);
    system.dpkg("--install", &agent);
    assert_eq!(system.access("agent.toml"), "640 roost-agent");
}

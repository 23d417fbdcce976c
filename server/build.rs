//! Builds the console's wasm and gathers every asset that the binary embeds into `OUT_DIR/assets`.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};

const WASM_TARGET: &str = "wasm32-unknown-unknown";

fn main() -> Result<()> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("..");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for input in ["app", "crates/model", "crates/picture", "style", "public"] {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }

    let assets = out.join("assets");
    if assets.exists() {
        fs::remove_dir_all(&assets)?;
    }
    fs::create_dir_all(&assets)?;
    for file in files_in(&root.join("public"))? {
        fs::copy(&file, assets.join(file.file_name().context("a public file has no name")?))?;
    }
    fs::write(assets.join("roost.css"), stylesheet(&root.join("style"))?)?;

    // Clippy makes no binary, so a lint run is spared the slowest step.
    if env::var_os("CLIPPY_ARGS").is_some() {
        return Ok(());
    }
    let (main, parts) = split(&fs::read(build_wasm(&root, &out)?)?, &out, &assets)?;
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(main)
        .out_name("roost")
        .remove_name_section(true)
        // The parts are called through the table of functions.
        .keep_lld_exports(true)
        .web(true)?
        .generate(&assets)?;
    let first = ["roost_bg.wasm", "roost.js", "roost.css"].map(|name| assets.join(name));
    first.iter().chain(&files_in(&parts)?).try_for_each(|file| compress(file))
}

/// Cuts the parts that `app/src/parts.rs` describes off the wasm. It returns the file of what is left, and their folder.
///
/// A part works only with the wasm that it was cut from. The folder is named after that, so that a server of another
/// build has no such file.
fn split(wasm: &[u8], out: &Path, assets: &Path) -> Result<(PathBuf, PathBuf)> {
    let name = format!("{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(wasm));
    let (main, folder) = (out.join("main.wasm"), assets.join(&name));
    fs::create_dir_all(&folder)?;
    let loader = format!("./{name}/parts.js");
    let mut options = wasm_split_cli_support::Options::new(wasm);
    options.main_out_path = &main;
    options.output_dir = assets;
    options.link_name = &loader;
    options.main_module = "../roost.js";
    let split = wasm_split_cli_support::transform(options).map_err(|cause| anyhow!("{cause:#}"))?;
    for part in split.split_modules {
        fs::rename(&part, folder.join(part.file_name().context("a part has no name")?))?;
    }
    Ok((main, folder))
}

/// Writes `NAME.br` beside a file, far smaller than a server could afford to make it for each request.
fn compress(file: &Path) -> Result<()> {
    let quality = if env::var("PROFILE")? == "release" { 11 } else { 3 };
    brotli::BrotliCompress(
        &mut fs::File::open(file)?,
        &mut fs::File::create(file.with_added_extension("br"))?,
        &brotli::enc::BrotliEncoderParams { quality, ..Default::default() },
    )?;
    Ok(())
}

/// Runs a second cargo for the browser's half, and returns the path of its wasm.
fn build_wasm(root: &Path, out: &Path) -> Result<PathBuf> {
    let profile = if env::var("PROFILE")? == "release" { "wasm-release" } else { "wasm-dev" };
    // `out` is TARGET/PROFILE/build/PACKAGE/out. The outer cargo holds the lock of its own folder, so
    // the inner one gets a sibling, which check, test and build then share.
    let target_dir = out.ancestors().nth(4).context("OUT_DIR is too shallow")?.join("console");

    let status = Command::new(env::var("CARGO")?)
        .current_dir(root)
        .args(["rustc", "--package", "roost-app", "--lib", "--crate-type", "cdylib"])
        .args(["--features", "browser", "--target", WASM_TARGET, "--profile", profile])
        // Splitting needs the relocations, and drops them.
        .args(["--", "-Clink-arg=--emit-relocs"])
        .env("CARGO_TARGET_DIR", &target_dir)
        .env("CARGO_BUILD_BUILD_DIR", &target_dir)
        .env("CARGO_ENCODED_RUSTFLAGS", "--cfg=erase_components")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()?;
    ensure!(
        status.success(),
        "the console's wasm did not build; if the target is missing, run `rustup target add {WASM_TARGET}`"
    );
    Ok(target_dir.join(WASM_TARGET).join(profile).join("roost_app.wasm"))
}

/// Joins the CSS files: the tokens, the base rules, then each component's in order of name.
fn stylesheet(folder: &Path) -> Result<String> {
    let mut files = files_in(folder)?;
    files.sort_by_key(|file| (!file.ends_with("tokens.css"), !file.ends_with("base.css")));
    files.iter().map(|file| Ok(fs::read_to_string(file)?)).collect()
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.sort();
    Ok(files)
}

//! Sources and headers. They are tiny, but they build.

use super::{Author, Kind};
use crate::project::StockFile;

/// Several folders may hold this header, so that their order shows.
const OPTIONAL_INCLUDE: &str = "#if __has_include(<tuning.h>)\n#include <tuning.h>\n#endif\n";

impl Author {
    /// The path of a new `.cu` file. That of a program has its `main`.
    pub(super) fn kernel(&mut self, kind: Kind) -> String {
        let name = self.name("kernel");
        self.kernel_at(format!("{name}.cu"), kind)
    }

    pub(super) fn kernel_at(&mut self, path: String, kind: Kind) -> String {
        let function = self.name("scale");
        let code = format!("__global__ void {function}(float *x) {{ *x *= 2; }}\n");
        self.source(path, &code, kind)
    }

    pub(super) fn host_source(&mut self, kind: Kind, sees_toolkit: bool) -> String {
        let name = self.name("host");
        let uses_toolkit = sees_toolkit && self.chance(50);
        let include = if uses_toolkit { "#include <cuda_runtime_api.h>\n" } else { "" };
        let result = if uses_toolkit { "cudaDeviceSynchronize()" } else { "0" };
        let code = format!("{include}int {name}() {{ return {result}; }}\n");
        self.source(format!("{name}.cpp"), &code, kind)
    }

    fn source(&mut self, path: String, code: &str, kind: Kind) -> String {
        let main = if kind == Kind::Program { "int main() { return 0; }\n" } else { "" };
        self.stock
            .push(StockFile { path: path.clone(), text: [OPTIONAL_INCLUDE, code, main].concat() });
        path
    }

    pub(super) fn header(&mut self) -> String {
        let path = format!("{}.{}", self.name("header"), self.pick(&["h", "cuh"]));
        self.stock.push(StockFile { path: path.clone(), text: "#pragma once\n".to_owned() });
        path
    }

    pub(super) fn include_folder(&mut self) -> String {
        let folder = self.name("include");
        let path = format!("{folder}/{}.h", self.pick(&["tuning", "types"]));
        self.stock.push(StockFile { path, text: format!("#define FOLDER {folder}\n") });
        folder
    }
}

// Tells VS Code how to start the adapter, and lets F5 work without a launch.json.

const vscode = require("vscode");

const TYPE = "gpu-runtime";

/**
 * @param {vscode.ExtensionContext} context
 * @returns {void}
 */
function activate(context) {
  context.subscriptions.push(
    vscode.debug.registerDebugAdapterDescriptorFactory(TYPE, {
      createDebugAdapterDescriptor() {
        const adapter = vscode.workspace.getConfiguration(TYPE).get("adapter", "gpu-debug-adapter");
        return new vscode.DebugAdapterExecutable(adapter);
      },
    }),
    vscode.debug.registerDebugConfigurationProvider(TYPE, {
      resolveDebugConfiguration(folder, given) {
        const defaults = { type: TYPE, request: "launch", name: "Kernels of cargo run" };
        return { ...defaults, cwd: folder?.uri.fsPath, ...given };
      },
    }),
  );
}

module.exports = { activate };

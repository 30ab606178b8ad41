// Makes the given tool calls through a TypeScript SDK and prints the results: mcp_client.mjs SETTINGS_JSON
const { sdk, url, entry, calls, root } = JSON.parse(process.argv[2]);

const modules = {
  1: ["sdk/client/index.js", "sdk/client/stdio.js", "sdk/client/streamableHttp.js", "sdk/types.js"],
  2: ["client", "client/stdio"],
}[sdk];
const mcp = Object.assign({}, ...(await Promise.all(modules.map((name) => import(`@modelcontextprotocol/${name}`)))));

const client = new mcp.Client(
  { name: "compat", version: "1" },
  { capabilities: { roots: {}, sampling: {}, elicitation: { form: {} } }, versionNegotiation: { mode: "auto" } },
);
const on = (schema, method, reply) => client.setRequestHandler(sdk === 1 ? schema : method, () => reply);
on(mcp.ListRootsRequestSchema, "roots/list", { roots: [{ uri: root }] });
on(mcp.ElicitRequestSchema, "elicitation/create", { action: "decline" });
on(mcp.CreateMessageRequestSchema, "sampling/createMessage", {
  role: "assistant",
  model: "stand-in",
  content: { type: "text", text: "a sample" },
});

await client.connect(url ? new mcp.StreamableHTTPClientTransport(new URL(url)) : new mcp.StdioClientTransport(entry));
const { tools } = await client.listTools();
const texts = [];
for (const [name, args] of calls) {
  const options = { onprogress: () => {} };
  const result = await client.callTool({ name, arguments: args }, ...(sdk === 1 ? [undefined, options] : [options]));
  texts.push(result.content[0].text);
}
await client.close();
console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), texts }));

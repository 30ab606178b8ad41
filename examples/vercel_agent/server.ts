// Serves the route without Next.js. In a Next.js app, `start: next start` takes this file's place.
import { serve } from "@hono/node-server";
import { Hono } from "hono";

import { POST } from "./route.ts";

const app = new Hono().post("/api/chat", (context) => POST(context.req.raw));

serve({ fetch: app.fetch, hostname: "127.0.0.1", port: Number(process.env.PORT ?? 3000) });

import { vi } from "vitest";

// Test files share a process. Each loads its helpers anew, so that their hooks and scratch folders are its own.
vi.resetModules();

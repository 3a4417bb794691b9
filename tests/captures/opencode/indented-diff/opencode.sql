CREATE TABLE `project` (
          `id` text PRIMARY KEY,
          `worktree` text NOT NULL,
          `vcs` text,
          `name` text,
          `icon_url` text,
          `icon_url_override` text,
          `icon_color` text,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `time_initialized` integer,
          `sandboxes` text NOT NULL,
          `commands` text
        );
INSERT INTO "project" VALUES('b6bf822cf0c94aa52f1f8d86e2dc1aeaf5669b40','/home/dev/project','git',NULL,NULL,NULL,NULL,1798873823894,1798873823894,NULL,'[]',NULL);
CREATE TABLE `session` (
          `id` text PRIMARY KEY,
          `project_id` text NOT NULL,
          `workspace_id` text,
          `parent_id` text,
          `slug` text NOT NULL,
          `directory` text NOT NULL,
          `path` text,
          `title` text NOT NULL,
          `version` text NOT NULL,
          `share_url` text,
          `summary_additions` integer,
          `summary_deletions` integer,
          `summary_files` integer,
          `summary_diffs` text,
          `metadata` text,
          `cost` real DEFAULT 0 NOT NULL,
          `tokens_input` integer DEFAULT 0 NOT NULL,
          `tokens_output` integer DEFAULT 0 NOT NULL,
          `tokens_reasoning` integer DEFAULT 0 NOT NULL,
          `tokens_cache_read` integer DEFAULT 0 NOT NULL,
          `tokens_cache_write` integer DEFAULT 0 NOT NULL,
          `revert` text,
          `permission` text,
          `agent` text,
          `model` text,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `time_compacting` integer,
          `time_archived` integer,
          CONSTRAINT `fk_session_project_id_project_id_fk` FOREIGN KEY (`project_id`) REFERENCES `project`(`id`) ON DELETE CASCADE
        );
INSERT INTO "session" VALUES('ses_d2ac3c2a6ffeyZ1ogQg7Vn6BlN','b6bf822cf0c94aa52f1f8d86e2dc1aeaf5669b40',NULL,NULL,'clever-orchid','/home/dev/project','','Scripted session','1.19.5',NULL,0,0,0,NULL,NULL,0.0,200,40,0,0,0,NULL,'[{"permission":"question","pattern":"*","action":"deny"},{"permission":"plan_enter","pattern":"*","action":"deny"},{"permission":"plan_exit","pattern":"*","action":"deny"}]','build','{"id":"mock-coder","providerID":"mock","variant":"default"}',1798873824602,1798873827151,NULL,NULL);
CREATE TABLE `message` (
          `id` text PRIMARY KEY,
          `session_id` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_message_session_id_session_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session`(`id`) ON DELETE CASCADE
        );
INSERT INTO "message" VALUES('msg_2d53c3db4001f6q88b55ILD0r6','ses_d2ac3c2a6ffeyZ1ogQg7Vn6BlN',1798873824692,1798873827095,'{"role":"user","time":{"created":1798873824692},"agent":"build","model":{"providerID":"mock","modelID":"mock-coder"},"summary":{"diffs":[{"file":"src/deep.py","patch":"Index: src/deep.py\n===================================================================\n--- src/deep.py\t\n+++ src/deep.py\t\n@@ -1,21 +1,21 @@\n class A:\n     v0 = 0\n     v1 = 1\n     v2 = 2\n     v3 = 3\n     v4 = 4\n     v5 = 5\n     v6 = 6\n     v7 = 7\n     v8 = 8\n     v9 = 9\n-    v10 = 10\n+    v10 = 99\n     v11 = 11\n     v12 = 12\n     v13 = 13\n     v14 = 14\n     v15 = 15\n     v16 = 16\n     v17 = 17\n     v18 = 18\n     v19 = 19\n","additions":1,"deletions":1,"status":"modified"}]}}');
INSERT INTO "message" VALUES('msg_2d53c42eb001GsIxq3UxuwwdTZ','ses_d2ac3c2a6ffeyZ1ogQg7Vn6BlN',1798873826027,1798873827027,'{"parentID":"msg_2d53c3db4001f6q88b55ILD0r6","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/home/dev/project","root":"/home/dev/project"},"cost":0,"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"mock-coder","providerID":"mock","time":{"created":1798873826027,"completed":1798873827026},"finish":"tool-calls"}');
INSERT INTO "message" VALUES('msg_2d53c46d9001CYE91Ch1xL6c3U','ses_d2ac3c2a6ffeyZ1ogQg7Vn6BlN',1798873827033,1798873827145,'{"parentID":"msg_2d53c3db4001f6q88b55ILD0r6","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/home/dev/project","root":"/home/dev/project"},"cost":0,"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"mock-coder","providerID":"mock","time":{"created":1798873827033,"completed":1798873827144},"finish":"stop"}');
CREATE TABLE `part` (
          `id` text PRIMARY KEY,
          `message_id` text NOT NULL,
          `session_id` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_part_message_id_message_id_fk` FOREIGN KEY (`message_id`) REFERENCES `message`(`id`) ON DELETE CASCADE
        );
INSERT INTO "part" VALUES('prt_2d53c3dc0001coTU5cX4aRA1kW','msg_2d53c3db4001f6q88b55ILD0r6','ses_d2ac3c2a6ffeyZ1ogQg7Vn6BlN',1798873824711,1798873824714,'{"type":"text","text":"\"Change v10\""}');
INSERT INTO "part" VALUES('prt_2d53c465f001M2K73ichMTVK2b','msg_2d53c42eb001GsIxq3UxuwwdTZ','ses_d2ac3c2a6ffeyZ1ogQg7Vn6BlN',1798873826911,1798873826939,'{"type":"tool","tool":"edit","callID":"call_0002","state":{"status":"completed","input":{"filePath":"src/deep.py","oldString":"    v10 = 10","newString":"    v10 = 99"},"output":"Edit applied successfully.","metadata":{"diagnostics":{},"diff":"Index: /home/dev/project/src/deep.py\n===================================================================\n--- /home/dev/project/src/deep.py\n+++ /home/dev/project/src/deep.py\n@@ -8,9 +8,9 @@\n v6 = 6\n v7 = 7\n v8 = 8\n v9 = 9\n-v10 = 10\n+v10 = 99\n v11 = 11\n v12 = 12\n v13 = 13\n v14 = 14\n","filediff":{"file":"/home/dev/project/src/deep.py","patch":"Index: /home/dev/project/src/deep.py\n===================================================================\n--- /home/dev/project/src/deep.py\n+++ /home/dev/project/src/deep.py\n@@ -8,9 +8,9 @@\n v6 = 6\n v7 = 7\n v8 = 8\n v9 = 9\n-v10 = 10\n+v10 = 99\n v11 = 11\n v12 = 12\n v13 = 13\n v14 = 14\n","additions":1,"deletions":1},"truncated":false},"title":"src/deep.py","time":{"start":1798873826922,"end":1798873826938}}}');
INSERT INTO "part" VALUES('prt_2d53c46c9001wHNPmP3poCIYzL','msg_2d53c42eb001GsIxq3UxuwwdTZ','ses_d2ac3c2a6ffeyZ1ogQg7Vn6BlN',1798873827017,1798873827019,'{"type":"patch","hash":"30f5c281dc06a4788efc0153427fcea82fb7feb2","files":["/home/dev/project/src/deep.py"]}');
INSERT INTO "part" VALUES('prt_2d53c47080018zmDr6I2y85HBM','msg_2d53c46d9001CYE91Ch1xL6c3U','ses_d2ac3c2a6ffeyZ1ogQg7Vn6BlN',1798873827080,1798873827084,'{"type":"text","text":"Changed.","time":{"start":1798873827080,"end":1798873827083}}');
